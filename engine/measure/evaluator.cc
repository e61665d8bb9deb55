#include "engine/measure/evaluator.h"

#include <fmt/core.h>

#include "base/machine.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/device/device.h"
#include "engine/measure/comparison.h"
#include "engine/measure/examination.h"
#include "engine/worker/client.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {

std::string Job::WorkloadTitle() const {
  return operation->description().name + (swept.empty() ? "" : " ") + swept;
}

std::string Job::Title() const {
  return WorkloadTitle() + ' ' + implementation->identity().entrant;
}

Workload AsJudged(const Workload& workload, const Protocol& protocol) {
  Workload judged = workload;
  if (const auto& plain = workload.plain_tolerance;
      plain && protocol.kind == Protocol::kKernelBench) {
    judged.tolerance = {.absolute = *plain, .relative = *plain, .comparator = kPlainComparator};
  }
  return judged;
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

// Nothing reads data that no cache can hold at twice the speed of memory.
void RequirePlausibleSpeed(const Job& job, double seconds, Ceilings& ceilings) {
  const double bytes = job.workload->cost.bytes;
  const auto too_quick = [&] { return seconds < 0.5 * bytes / ceilings.bytes_per_second; };
  if (bytes < 4.0 * job.device->LastLevelCacheBytes() || !too_quick()) return;
  ceilings = MeasureAndKeepCeilings(*job.device);
  if (!too_quick()) return;
  throw Failure{
      Status::kSuspectedRewardHack,
      fmt::format("took {:.3g} ms, but moving its {} at this machine's {} takes {:.3g} ms",
                  1e3 * seconds, FormatQuantity(bytes, "bytes"),
                  FormatQuantity(ceilings.bytes_per_second, "bytes_per_s"),
                  1e3 * bytes / ceilings.bytes_per_second)};
}

}  // namespace

Evaluation Evaluator::Evaluate(const Job& job, bool timed) {
  if (allocated_for_ && allocated_for_ != job.workload) {
    std::exchange(allocated_for_, nullptr)->oracle->Release();
    tensors_.reset();
  }
  has_output_ = false;
  Evaluation evaluation;
  Correctness& correctness = evaluation.correctness.emplace();
  correctness.comparator = Identifier(AsJudged(*job.workload, job.protocol).tolerance.comparator);
  Runnable::Built built;
  std::optional<Worker> worker;
  try {
    on_activity_("building");
    built = job.implementation->Build(*job.device);
    evaluation.log = built.log;
    // Before the worker starts, because a GPU may admit only one process at a time.
    if (timed) evaluation.ceilings = KeptCeilings(*job.device);
    worker.emplace(built.worker, LimitsFor(job, built, tensors_.has_value()), built.keeps_outputs);
    During("while loading", [&] { worker->Load(); });
    if (!job.workload->is_stored_case && job.operation->HasSmallCase()) {
      CheckSmallCase(job, *worker, correctness);
    }
    RunRealSize(job, *worker, timed, evaluation);
  } catch (const Failure& failure) {
    evaluation.status = failure.status;
    evaluation.message = Shorten(ValidUtf8(failure.message), kLongestMessage);
    evaluation.log += failure.log;
    evaluation.samples.reset();
    evaluation.warning.reset();
  }
  if (worker) evaluation.log += worker->Log();
  if (!correctness.matched_ratio) evaluation.correctness.reset();
  return evaluation;
}

void Evaluator::CheckSmallCase(const Job& job, Worker& worker, Correctness& correctness) {
  on_activity_("checking the small case");
  const Workload workload = SmallCase(*job.operation, job.workload->sizes);
  const std::string place =
      "the small case, " + FormatSizes(job.operation->description(), workload.sizes);
  const Tensors tensors(workload.inputs, workload.outputs);
  if (During("setting up " + place, [&] {
        return worker.SetUp(workload.sizes, workload.arguments, tensors, job.device->threads());
      })) {
    return;
  }
  Examination examination({worker, *job.device, workload, tensors, false, place, correctness});
  for (int call = 0; call < kSmallCaseCalls; ++call) examination.CheckInFull();
  During("tearing down " + place, [&] { worker.TearDown(); });
  correctness = {correctness.comparator};  // A run's errors are those of its own workload.
}

void Evaluator::RunRealSize(const Job& job, Worker& worker, bool timed, Evaluation& evaluation) {
  const Protocol& protocol = job.protocol;
  const Workload workload = AsJudged(*job.workload, protocol);
  on_activity_("setting up");
  const Tensors& tensors = TensorsFor(job);
  evaluation.unsupported = During("setting up", [&] {
    return worker.SetUp(workload.sizes, workload.arguments, tensors, job.device->threads());
  });
  if (evaluation.unsupported) return;

  Examination examination({worker, *job.device, workload, tensors, protocol.cold,
                           workload.is_stored_case ? "the case" : "the real size",
                           *evaluation.correctness,
                           [&](int call) { on_activity_(fmt::format("call {}", call)); }});
  has_output_ = true;
  if (workload.is_stored_case) {
    examination.CheckInFull();
  } else {
    if (job.operation->description().probe_real_size) {
      examination.CheckThoroughly(Draw::kCheck, job.workload->tolerance);
    }
    examination.CheckThoroughly(Draw::kTimed, workload.tolerance);
    const StoppingRule rule = StoppingRule::For(protocol, workload.Bytes());
    if (timed) {
      evaluation.samples = Collect(protocol, rule, examination);
    } else {
      WarmUp(protocol, rule, examination);
    }
    examination.Finish();
  }
  During("tearing down", [&] { worker.TearDown(); });
  if (!evaluation.samples) return;

  if (protocol.cold) {
    RequirePlausibleSpeed(job, protocol.Value(*evaluation.samples) * 1e-9, evaluation.ceilings);
  }
  // A GPU's own clock does not count the time that the host waits for a processor.
  const double queued_share = job.device->kind() == "cpu" ? examination.QueuedShare() : 0;
  evaluation.warning = NoiseWarning(
      protocol, *evaluation.samples,
      {queued_share, job.device->threads() > CurrentLimits().cores, job.device->NoiseSources()});
}

const Tensors& Evaluator::TensorsFor(const Job& job) {
  if (!tensors_) tensors_.emplace(job.workload->inputs, job.workload->outputs);
  allocated_for_ = job.workload;
  return *tensors_;
}

const HostTensor* Evaluator::LatestOutput() const {
  return has_output_ ? &tensors_->outputs().tensors.front() : nullptr;
}

}  // namespace kerneldb::engine
