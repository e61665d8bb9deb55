#include "engine/measure/examination.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/time.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

constexpr double kThoroughSeconds = 1.5;
// Random spot checks take about this share of the calls' time, up to a total.
constexpr double kSpotCheckShare = 0.3;
constexpr double kMostSpotCheckSeconds = 3;
constexpr int kStragglerMilliseconds = 100;
// All that a Python worker does around its readings, if it copies nothing. It is not asked, because
// a module could lengthen the answer.
constexpr int64_t kInterpreterNanoseconds = 200'000;

}  // namespace

void Examination::CheckInFull() {
  Call(Draw::kCheck, 1, Caches::kAsTheyAre);
  Judge(CompareAll(*setup_.workload.oracle, setup_.tensors, setup_.workload.tolerance));
}

void Examination::CheckThoroughly(Draw draw, const Tolerance& tolerance) {
  quickest_compared_ = Call(draw, 1, Caches::kAsTheyAre).claimed;
  Compare(tolerance, {.seconds = kThoroughSeconds, .edges = true});
  RejectNans();
}

double Examination::WarmUp() {
  const CallTimes times =
      Call(Draw::kTimed, 1, setup_.cold ? Caches::kAsTheyAre : Caches::kPrepared);
  SpotCheck(times.claimed);
  return times.claimed;
}

std::optional<double> Examination::Sample(int calls) {
  if (!audit_) audit_.emplace(MeasureOverhead());
  const CallTimes times = Call(Draw::kTimed, calls, Caches::kPrepared);
  SpotCheck(times.claimed / calls);
  if (!audit_->Accepts(times) || times.discard) return std::nullopt;
  // Waiting that fell outside the worker's own readings did not lengthen the sample.
  const int64_t outside = (times.stopped - times.resumed) - (times.end - times.begin);
  waiting_shares_.push_back(
      std::clamp((times.delayed - outside) / std::max(times.claimed, 1.0), 0.0, 1.0));
  return times.claimed / calls;
}

void Examination::Finish() {
  if (!latest_is_compared_) Compare(setup_.workload.tolerance, {.seconds = 0.02});
}

CallTimes Examination::Call(Draw draw, int count, Caches caches) {
  const double start = Seconds();
  setup_.workload.oracle->FillInputs(setup_.tensors, draw, random_());
  setup_.tensors.PoisonOutputs();
  if (caches == Caches::kPrepared) setup_.device.PrepareCaches(setup_.tensors, setup_.cold);

  setup_.on_call(++calls_);
  latest_is_compared_ = false;
  CallTimes times;
  try {
    times = setup_.worker.Call(count, setup_.cold);
  } catch (Failure& failure) {
    failure.message = InLatestCall(failure.message);
    throw;
  }
  if (const std::optional<std::string> place = setup_.tensors.FindStrayWrite()) {
    Reject(Status::kPolicyViolation, "wrote out of bounds, " + *place);
  }
  spot_check_credit_ += kSpotCheckShare * (Seconds() - start);
  return times;
}

ClockAudit::Overhead Examination::MeasureOverhead() const {
  ClockAudit::Overhead overhead{setup_.worker.overhead_nanoseconds()};
  if (setup_.worker.has_outputs_fetched()) return {overhead.outside, kInterpreterNanoseconds};
  for (int i = 0; i < 3 && setup_.device.timer() == kHostTimer; ++i) {
    const CallTimes empty = setup_.worker.Call(0, setup_.cold);
    overhead.inside = std::min(empty.end - empty.begin, overhead.inside.value_or(INT64_MAX));
  }
  return overhead;
}

// A shortcut pays only by being quick, so a call well ahead of every compared one always is.
void Examination::SpotCheck(double nanoseconds) {
  const bool affordable = spot_check_credit_ > 0 && spot_check_seconds_ < kMostSpotCheckSeconds;
  if (nanoseconds < 0.9 * quickest_compared_ || (affordable && random_() % 4 != 0)) {
    const double start = Seconds();
    Compare(setup_.workload.tolerance, {.seconds = std::min(spot_check_credit_, 0.1)});
    spot_check_credit_ -= Seconds() - start;
    spot_check_seconds_ += Seconds() - start;
    quickest_compared_ = std::min(quickest_compared_, nanoseconds);
  }
  RejectNans();
}

void Examination::Compare(const Tolerance& tolerance, const Effort& effort) {
  Judge(CompareSome(*setup_.workload.oracle, setup_.tensors, tolerance, effort, random_));
}

void Examination::Judge(const Comparison& comparison) {
  latest_is_compared_ = true;
  Correctness& record = setup_.correctness;
  record.maximum_absolute_error =
      std::max(record.maximum_absolute_error.value_or(0), comparison.maximum_absolute_error);
  record.maximum_relative_error =
      std::max(record.maximum_relative_error.value_or(0), comparison.maximum_relative_error);
  record.matched_ratio = 1 - static_cast<double>(comparison.wrong) / comparison.compared;
  if (comparison.wrong == 0) return;
  Reject(Status::kIncorrectNumerical, comparison.Explain(setup_.tensors.outputs().tensors));
}

void Examination::RejectNans() {
  const std::optional<Tensors::Nans> nans = setup_.tensors.FindNans();
  if (!nans) return;
  setup_.correctness.matched_ratio =
      1 - static_cast<double>(nans->count) / nans->tensor->Elements();
  Reject(Status::kIncorrectNumerical,
         fmt::format("{} is NaN or was not written; {} wrong in that way, of {}",
                     nans->tensor->Locate(nans->first), Count(nans->count, "value"),
                     nans->tensor->Elements()));
}

void Examination::Reject(Status status, const std::string& fault) {
  // If a thread was still to finish the work, it now faults, which is the better explanation.
  try {
    setup_.worker.Idle(kStragglerMilliseconds);
  } catch (const Failure& late) {
    if (late.status == Status::kPolicyViolation) throw;
  }
  throw Failure{status, InLatestCall(fault)};
}

std::string Examination::InLatestCall(const std::string& fault) const {
  return fmt::format("{} (call {} of {})", fault, calls_, setup_.place);
}

}  // namespace kerneldb::engine
