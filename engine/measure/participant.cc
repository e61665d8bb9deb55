#include "engine/measure/participant.h"

#include <fmt/core.h>

#include "base/containers.h"
#include "base/machine.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {

void SharedTensors::MoveOnTo(const std::shared_ptr<const Workload>& workload) {
  if (workload_ == workload) return;
  if (workload_) workload_->oracle->Release();
  tensors_.reset();
  workload_ = workload;
}

const Tensors& SharedTensors::Get() {
  if (!tensors_) tensors_.emplace(workload_->inputs, workload_->outputs);
  return *tensors_;
}

namespace {

constexpr int kSmallCaseCalls = 3;
constexpr size_t kLongestMessage = 2000;

WorkerLimits LimitsFor(const Job& job, const Runnable::Built& built, bool allocated) {
  const double workload_bytes = job.workload->Bytes();
  const double spare = CurrentLimits().free_bytes - (allocated ? 0 : workload_bytes);
  return {job.timeout_seconds.value_or(
              built.timeout_seconds.value_or(workload_bytes < kLargeWorkloadBytes ? 60 : 600)),
          job.memory_bytes.value_or(std::max(0.9 * spare, 256e6))};
}

// Names the step in the message of a Failure.
template <class Step>
auto During(const std::string& name, Step step) {
  try {
    return step();
  } catch (Failure& failure) {
    failure.message += " (" + name + ")";
    throw;
  }
}

}  // namespace

Participant::Participant(const Job& job, SharedTensors& tensors, const OnActivity& on_activity)
    : job_(job),
      workload_(AsJudged(*job.workload, job.protocol)),
      tensors_(tensors),
      on_activity_(on_activity) {
  tensors.MoveOnTo(job.workload);
  evaluation_.correctness = {.comparator = Identifier(workload_.tolerance.comparator)};
}

void Participant::Start() try {
  on_activity_(job_, "building");
  built_ = job_.implementation->Build(*job_.device);
  evaluation_.log = built_.log;
  StartWorker();
} catch (const Failure& failure) {
  Fail(failure);
}

bool Participant::Qualify() try {
  if (has_failed()) return false;
  Load();
  if (!workload_.is_stored_case && job_.operation->HasSmallCase()) CheckSmallCase();
  SetUpRealSize();
  if (evaluation_.unsupported) {
    EndWorker();
    return false;
  }
  CheckRealSize();
  return true;
} catch (const Failure& failure) {
  Fail(failure);
  return false;
}

void Participant::CheckOnly() try {
  Start();
  if (!Qualify()) return;
  if (!workload_.is_stored_case) {
    engine::WarmUp(job_.protocol, StoppingRule::For(job_.protocol, workload_.Bytes()), *this);
  }
  EndTurn(/*is_last=*/true);
} catch (const Failure& failure) {
  Fail(failure);
}

void Participant::KeepNoWorker() {
  keeps_worker_ = false;
  if (worker_) TearDown();
}

double Participant::Now() { return Seconds(); }

void Participant::BeginTurn() {
  if (worker_) return;
  StartWorker();
  Load();
  SetUpRealSize();
  if (evaluation_.unsupported) {
    evaluation_.unsupported.reset();
    throw Failure{Status::kRuntimeError, "it declined a workload that it had accepted before"};
  }
}

void Participant::EndTurn(bool is_last) {
  if (keeps_worker_ && !is_last) return;
  examination_->Finish();
  Append(waiting_shares_, examination_->waiting_shares());
  TearDown();
}

void Participant::Fail(const Failure& failure) {
  evaluation_.status = failure.status;
  evaluation_.message = Shorten(ValidUtf8(failure.message), kLongestMessage);
  evaluation_.log += failure.log;
  EndWorker();
}

Evaluation Participant::Evaluate() const {
  Evaluation evaluation = evaluation_;
  if (!evaluation.correctness->matched_ratio) evaluation.correctness.reset();
  return evaluation;
}

void Participant::StartWorker() {
  worker_.emplace(built_.worker, LimitsFor(job_, built_, tensors_.is_allocated()),
                  built_.keeps_outputs);
}

void Participant::Load() {
  During("while loading", [&] { worker_->Load(); });
}

void Participant::CheckSmallCase() {
  on_activity_(job_, "checking the small case");
  const Workload workload = SmallCase(*job_.operation, workload_.sizes);
  const std::string place =
      "the small case, " + FormatSizes(job_.operation->description(), workload.sizes);
  const Tensors tensors(workload.inputs, workload.outputs);
  if (During("setting up " + place, [&] {
        return worker_->SetUp(workload.sizes, workload.arguments, tensors, job_.device->threads());
      })) {
    return;
  }
  Correctness& correctness = *evaluation_.correctness;
  Examination examination({*worker_, *job_.device, workload, tensors, false, place, correctness});
  for (int call = 0; call < kSmallCaseCalls; ++call) examination.CheckInFull();
  During("tearing down " + place, [&] { worker_->TearDown(); });
  correctness = {correctness.comparator};  // A run's errors are those of its own workload.
}

void Participant::SetUpRealSize() {
  on_activity_(job_, "setting up");
  const Tensors& tensors = tensors_.Get();
  evaluation_.unsupported = During("setting up", [&] {
    return worker_->SetUp(workload_.sizes, workload_.arguments, tensors, job_.device->threads());
  });
  examination_.emplace(Examination::Setup{
      *worker_, *job_.device, workload_, tensors, job_.protocol.cold,
      workload_.is_stored_case ? "the case" : "the real size", *evaluation_.correctness,
      [this](int call) { on_activity_(job_, fmt::format("call {}", call)); }});
}

void Participant::CheckRealSize() {
  has_output_ = true;
  if (workload_.is_stored_case) return examination_->CheckInFull();
  if (job_.operation->description().probe_real_size) {
    examination_->CheckThoroughly(Draw::kCheck, job_.workload->tolerance);
  }
  examination_->CheckThoroughly(Draw::kTimed, workload_.tolerance);
}

void Participant::TearDown() {
  During("tearing down", [&] { worker_->TearDown(); });
  EndWorker();
}

void Participant::EndWorker() {
  examination_.reset();
  if (worker_) evaluation_.log += worker_->Log();
  worker_.reset();
}

}  // namespace kerneldb::engine
