#include "engine/measure/participant.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/containers.h"
#include "base/machine.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/build/diagnostics.h"
#include "engine/build/machine_faults.h"
#include "engine/measure/upstream.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {

void SharedTensors::MoveOnTo(const Job& job) {
  if (workload_ == job.workload && device_ == job.device) return;
  if (workload_) workload_->oracle->Release();
  tensors_.reset();
  known_answer_.reset();
  if (book_) book_.emplace();
  constants_key_ = NewConstantsKey(Draw::kTimed);
  workload_ = job.workload;
  device_ = job.device;
}

const Tensors& SharedTensors::Get() {
  if (!tensors_) {
    tensors_.emplace(workload_->inputs, workload_->outputs, Layout::kAligned, device_->Allocator());
  }
  return *tensors_;
}

namespace {

constexpr int kSmallCaseCalls = 3;

WorkerLimits LimitsFor(const Job& job, const Runnable::Built& built, bool allocated) {
  const double workload_bytes = job.workload->Bytes();
  const double spare = CurrentLimits().free_bytes - (allocated ? 0 : workload_bytes);
  return {job.timeout_seconds.value_or(
              built.timeout_seconds.value_or(workload_bytes < kLargeWorkloadBytes ? 60 : 600)),
          job.memory_bytes.value_or(std::max(kShareOfFreeMemory * spare, 256e6))};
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

void NoteFailure(const Job& job, const Failure& failure, const char* stage,
                 Evaluation& evaluation) {
  evaluation.status = failure.status;
  evaluation.findings = {failure.status == Status::kCompileError ? kCompileStage : stage,
                         failure.diagnostics, failure.mismatch};
  std::string message = failure.message;
  const Identity& identity = job.implementation->identity();
  const bool may_have_crashed =
      failure.status == Status::kRuntimeError || failure.status == Status::kPolicyViolation;
  if (identity.main && may_have_crashed && failure.diagnostics.empty()) {
    if (const std::optional<SourcePlace> place = PlaceOfCrash(evaluation.log, identity)) {
      const std::string cause = FatalPythonError(evaluation.log).value_or(message);
      evaluation.findings.diagnostics = Tidied({{place->file, place->line, cause}});
      message = fmt::format("{}{}, in {}: {}", place->file,
                            place->line ? fmt::format(":{}", *place->line) : "",
                            Shorten(place->function, 120), message);
    }
  }
  evaluation.message = Shorten(ValidUtf8(message), kLongestMessage);
  ThrowIfMachineIsAtFault({failure.status, failure.message, evaluation.log});
}

Participant::Participant(const Job& job, SharedTensors& tensors, const OnActivity& on_activity)
    : job_(job),
      workload_(*job.workload),
      judge_(*job.operation, *job.workload, job.protocol),
      tensors_(tensors),
      on_activity_(on_activity) {
  tensors.MoveOnTo(job);
}

void Participant::Start() try {
  on_activity_(job_, "building");
  built_ = job_.implementation->Build(*job_.device);
  evaluation_.log = built_.log;
  StartWorker();
} catch (const Failure& failure) {
  Fail(failure);
}

bool Participant::Qualify(bool will_be_timed) try {
  if (has_failed()) return false;
  Load();
  if (job_.HasSmallCase()) CheckSmallCase();
  if (!workload_.is_stored_case && workload_.HasConstants()) CheckOtherConstants();
  SetUpRealSize();
  if (evaluation_.unsupported) {
    EndWorker();
    return false;
  }
  CheckRealSize(will_be_timed);
  if (will_be_timed) stage_ = kTimingStage;
  return true;
} catch (const Failure& failure) {
  Fail(failure);
  return false;
}

void Participant::CheckOnly() try {
  Start();
  if (Qualify(/*will_be_timed=*/false)) EndTurn(/*is_last=*/true);
} catch (const Failure& failure) {
  Fail(failure);
}

void Participant::KeepNoWorker() {
  keeps_worker_ = false;
  if (worker_) TearDown();
}

void Participant::ForgoGate() {
  evaluation_.is_gated = false;
  if (examiner_) examiner_->ForgoGate();
}

void Participant::NoteGating() {
  if (!evaluation_.is_gated || examiner_->is_gated()) return;
  evaluation_.is_gated = false;
  if (!job_.MayBeGated()) return;
  Remark(
      "it waits for the GPU, or launches more than the driver can queue. So its times include the "
      "host's launches, and it is ranked only among others whose times do; to time all entrants "
      "so, use --protocol kernelbench");
}

double Participant::Now() { return Seconds(); }

// Another participant may have failed while the tensors held other constants.
void Participant::BeginTurn() {
  if (workload_.HasConstants()) DrawConstants(workload_, tensors_.Get(), tensors_.constants_key());
  if (worker_) return;
  StartWorker();
  Load();
  SetUpRealSize();
  if (evaluation_.unsupported) {
    evaluation_.unsupported.reset();
    throw Failure{Status::kRuntimeError, "it declined a workload that it had accepted before"};
  }
  stage_ = kTimingStage;
}

void Participant::EndTurn(bool is_last) {
  if (keeps_worker_ && !is_last) return;
  examiner_->CompareLatest();
  if (is_last && !workload_.is_stored_case) examiner_->Conclude();
  if (examiner_->HasConstantOutputs()) {
    Remark(
        "it is right, and gave the same output in every call. The problem's output does not seem "
        "to depend on its inputs, so a kernel that computes nothing would pass");
  }
  if (judge_.excused() > 0) {
    Remark(fmt::format(
        "some of its values miss the tolerance. It passes only because the workload requires no "
        "more than {:g}% of them to match",
        100 * workload_.leniency->matched_ratio));
  }
  NoteGating();
  std::ranges::copy(examiner_->waiting_shares(), std::back_inserter(waiting_shares_));
  if (is_last && !std::exchange(is_traced_, true)) Trace();
  if (worker_) TearDown();
}

// This comes last, because a profiler may slow all that follows it. Nor may its fault fail a
// module.
void Participant::Trace() try {
  if (job_.implementation->identity().language == "python") {
    worker_->Trace(evaluation_.findings);
  } else {
    evaluation_.findings.custom_share = 1;
  }
} catch (const Failure& failure) {
  Remark("what it runs is not recorded, because it failed under the profiler: " + failure.message);
  EndWorker();
}

void Participant::Fail(const Failure& failure) {
  evaluation_.log += failure.log;
  EndWorker();
  NoteFailure(job_, failure, stage_, evaluation_);
}

Evaluation Participant::Evaluate() const {
  Evaluation evaluation = evaluation_;
  if (!evaluation.correctness) evaluation.correctness = judge_.correctness();
  evaluation.coverage = judge_.coverage();
  return evaluation;
}

void Participant::StartWorker() {
  has_had_other_constants_ = false;
  worker_.emplace(built_.worker, LimitsFor(job_, built_, tensors_.is_allocated()),
                  built_.keeps_outputs);
}

void Participant::Load() {
  stage_ = kLoadStage;
  During("while loading", [&] { worker_->Load(); });
}

std::optional<std::string> Participant::SetUp(const Workload& workload, const Tensors& tensors) {
  stage_ = kSetupStage;
  auto refusal = worker_->SetUp(workload.sizes, workload.arguments, tensors, job_.device->threads(),
                                Side::kDevice);
  stage_ = kCheckStage;
  return refusal;
}

void Participant::CheckSmallCase() {
  on_activity_(job_, "checking the small case");
  const Workload workload = SmallCase(*job_.operation, workload_.sizes);
  const std::string place = job_.PlaceOfSmallCase(workload);
  const Tensors tensors(workload.inputs, workload.outputs, Layout::kAligned,
                        job_.device->Allocator());
  DrawConstants(workload, tensors,
                job_.seed ? ConstantsKeyOf(*job_.seed) : NewConstantsKey(Draw::kCheck));
  if (During("setting up " + place, [&] { return SetUp(workload, tensors); })) return;
  Judge judge(*job_.operation, workload, {});
  Examination examination({job_, *worker_, judge, tensors, false, place});
  try {
    for (int call = 0; call < kSmallCaseCalls; ++call) examination.CheckInFull();
  } catch (const Failure&) {
    evaluation_.correctness = judge.correctness();  // Else a run's errors are its own workload's.
    throw;
  }
  During("tearing down " + place, [&] { worker_->TearDown(); });
  // A GPU's memory has no fences, and a module reads through libraries that are not its to mend.
  if (job_.device->kind() == "cpu" && job_.implementation->identity().language != "python") {
    CheckForOverreads(workload, place);
  }
}

// A read past an input's end goes unseen unless its value is used. Fenced inputs show it, but lack
// the alignment that a kernel may count on, so nothing else that happens here is held against it.
void Participant::CheckForOverreads(const Workload& small, const std::string& place) try {
  const Tensors tensors(small.inputs, small.outputs, Layout::kFenced);
  DrawConstants(small, tensors, NewConstantsKey(Draw::kCheck));
  small.oracle->FillInputs(tensors, Draw::kCheck, job_.seed.value_or(0));
  if (SetUp(small, tensors)) return;
  During("in " + place, [&] { worker_->Call({}); });
  worker_->TearDown();
} catch (const Failure& failure) {
  if (failure.status == Status::kPolicyViolation) throw;
  StartWorker();
  Load();
}

// A kernel that keeps what it packed, say under the weights' address or shape, is right after its
// first set-up at a size. So it is set up twice at the real one, on the same memory.
void Participant::CheckOtherConstants() {
  const std::string place = "the real size, after a first set-up";
  on_activity_(job_, "checking other constants");
  const bool probes = job_.operation->description().probe_real_size;
  uint64_t key = NewConstantsKey(probes ? Draw::kCheck : Draw::kTimed);
  if (key == tensors_.constants_key()) key ^= 2;
  const Tensors& tensors = tensors_.Get();
  DrawConstants(workload_, tensors, job_.seed ? ConstantsKeyOf(*job_.seed) : key);
  if (During("setting up", [&] { return SetUp(workload_, tensors); })) return;
  Judge judge(*job_.operation, workload_, job_.protocol);
  try {
    Examination({job_, *worker_, judge, tensors, false, place}).Rehearse();
  } catch (const Failure&) {
    evaluation_.correctness = judge.correctness();
    throw;
  }
  During("tearing down", [&] { worker_->TearDown(); });
  has_had_other_constants_ = true;
}

void Participant::Remark(const std::string& text) {
  const std::string remark = Shorten(ValidUtf8(text), kLongestMessage);
  if (!text.empty() && std::ranges::count(evaluation_.remarks, remark) == 0) {
    evaluation_.remarks.push_back(remark);
  }
}

void Participant::SetUpRealSize() {
  on_activity_(job_, "setting up");
  if (job_.protocol.rules == Protocol::kUpstream) {
    stage_ = kSetupStage;
    During("setting up", [&] { worker_->SetUpAlone(workload_.sizes, job_.device->threads()); });
    stage_ = kCheckStage;
    examiner_ = std::make_unique<UpstreamExaminer>(job_, *worker_, evaluation_.correctness);
    return;
  }
  const Tensors& tensors = tensors_.Get();
  DrawConstants(workload_, tensors, tensors_.constants_key());
  evaluation_.unsupported = During("setting up", [&] { return SetUp(workload_, tensors); });
  evaluation_.set_up_nanoseconds = worker_->set_up_nanoseconds();
  Remark(worker_->warning());
  examiner_ = std::make_unique<Examination>(Examination::Setup{
      job_, *worker_, judge_, tensors, job_.protocol.cold, job_.PlaceOfWorkload(),
      [this](int call) { on_activity_(job_, fmt::format("call {}", call)); },
      has_had_other_constants_, tensors_.book()});
  if (!evaluation_.is_gated && job_.MayBeGated()) examiner_->ForgoGate();  // In a new worker.
}

void Participant::CheckRealSize(bool will_be_timed) {
  has_output_ = job_.protocol.rules == Protocol::kStrict;
  examiner_->Qualify(tensors_.known_answer(), will_be_timed);
  NoteGating();
  if (!has_output_) return;
  const Coverage coverage = judge_.coverage();
  if (coverage.whole_calls + coverage.screened_calls > 0) return;
  Remark(
      "only samples of its outputs are compared, because the reference would take over a minute "
      "for them all; check it at a smaller size too");
}

void Participant::TearDown() {
  During("tearing down", [&] { worker_->TearDown(); });
  EndWorker();
}

void Participant::EndWorker() {
  examiner_.reset();
  if (worker_) evaluation_.log += worker_->Log();
  worker_.reset();
}

}  // namespace kerneldb::engine
