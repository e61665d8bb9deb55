#include "engine/measure/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/time.h"
#include "engine/measure/rounding.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

std::optional<double> IfFinite(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace

Judge::Judge(const Operation& operation, Workload workload, const Protocol& protocol)
    : operation_(operation),
      workload_(std::move(workload)),
      timed_tolerance_(AsJudged(workload_, protocol).tolerance),
      correctness_{Identifier(workload_.measures_rounding ? kMeasuredRounding
                                                          : timed_tolerance_.comparator)} {}

const std::vector<Pattern>& Judge::ProbePatterns(const Tensors& tensors) {
  if (!probe_patterns_) {
    probe_patterns_ = DerivedPatterns(workload_, tensors);
    if (operation_.description().probe_real_size) probe_patterns_->push_back(Pattern::kCheck);
  }
  return *probe_patterns_;
}

void Judge::CountCall(uint64_t seed) {
  seeds_.insert(seed);
  ++coverage_.calls;
  coverage_.probes += PatternOf(seed) != Pattern::kTimed;
  latest_ = Extent::kNone;
}

std::optional<std::string> Judge::FindFault(const Tensors& tensors, uint64_t seed,
                                            const Effort& effort, AnswerBook* book) {
  const Pattern pattern = PatternOf(seed);
  double seconds = 0;
  std::optional<Comparison> comparison;
  try {
    std::tie(comparison, seconds) = CompareBy(book, tensors, seed, effort);
  } catch (const Failure&) {
    if (!IsDerived(pattern)) throw;
  }
  if (!comparison || !IsFairTest(pattern, *comparison)) {
    if (probe_patterns_) std::erase(*probe_patterns_, pattern);
    latest_ = Extent::kSample;  // There is nothing more to be learnt from this call.
    return std::nullopt;
  }
  has_scales_ |= comparison->has_scales;
  if (pattern == Pattern::kTimed && comparison->is_whole) {
    whole_seconds_ = std::min(whole_seconds_, seconds);
  }
  if (pattern == Pattern::kTimed && timed_magnitudes_.empty()) {
    timed_magnitudes_ = comparison->magnitudes;
    if (!comparison->is_whole) {
      whole_seconds_ = seconds / comparison->slices * workload_.oracle->SliceCount();
    }
  }

  // A definition may let a share of the elements miss, but none be NaN or infinite.
  const bool is_excused = workload_.leniency && comparison->wrong > 0 &&
                          comparison->WorstMatchedRatio(tensors.outputs().tensors) >=
                              workload_.leniency->matched_ratio &&
                          !comparison->has_wrong_special;
  const Comparison verdict =
      is_excused ? *comparison : AllowForRounding(tensors, seed, effort, *comparison);
  Record(verdict);
  if (is_excused) excused_ = std::max(excused_, verdict.wrong);
  if (verdict.wrong == 0 || is_excused) return FindFaultDespiteLeniency(tensors, pattern, verdict);
  const Comparison::Mismatch& first = verdict.first.value();
  const HostTensor& output = tensors.outputs().tensors[first.place.output];
  mismatch_ = {output.name,
               output.Unflatten(first.place.index),
               IfFinite(first.actual),
               IfFinite(first.expected),
               verdict.wrong,
               verdict.compared};
  return verdict.Explain(tensors.outputs().tensors) + AdviceOnNearMiss(verdict);
}

// These are SOL-ExecBench's two guards against outputs that its tolerance would let through.
std::optional<std::string> Judge::FindFaultDespiteLeniency(const Tensors& tensors, Pattern pattern,
                                                           const Comparison& comparison) const {
  if (!workload_.leniency || IsDerived(pattern)) return std::nullopt;
  if (const auto cap = workload_.leniency->error_cap;
      cap && comparison.maximum_absolute_error > cap) {
    return fmt::format("an element is off by {:.3g}, and the workload's max_error_cap is {:.3g}",
                       comparison.maximum_absolute_error, *cap);
  }
  for (size_t i = 0; const HostTensor& output : tensors.outputs().tensors) {
    if (comparison.magnitudes[i++].squares > 0 &&
        tensors.outputs().Current().IsFilledWith({output.offset, output.Bytes()}, std::byte{})) {
      return output.name + " is all zeros, and the reference's is not";
    }
  }
  return std::nullopt;
}

// The trusted kernel has errors of its own, so each of the two may use only half of the tolerance.
std::optional<std::string> Judge::Screen(const Tensors& tensors, uint64_t seed,
                                         std::span<const HostTensor> trusted) {
  Tolerance half = ToleranceFor(Pattern::kTimed, AllowanceFor(Pattern::kTimed));
  for (double* term : {&half.absolute, &half.relative, &half.of_rms}) *term /= 2;
  const Comparison comparison = CompareOutputs(trusted, tensors, half);
  ++coverage_.screened_calls;
  if (!comparison.worst) return std::nullopt;
  return FindFault(tensors, seed, {.suspect = comparison.worst->place});
}

std::optional<std::string> Judge::FindNans(const Tensors& tensors) {
  const std::optional<Tensors::Nans> nans = tensors.FindNans();
  if (!nans) return std::nullopt;
  mismatch_ = {.output = nans->tensor->name,
               .index = nans->tensor->Unflatten(nans->first),
               .wrong = nans->count,
               .compared = nans->tensor->Elements()};
  correctness_.matched_ratio = 1 - static_cast<double>(nans->count) / nans->tensor->Elements();
  return fmt::format("{} is NaN or was not written; {} wrong in that way, of {}",
                     nans->tensor->Locate(nans->first), Count(nans->count, "value"),
                     nans->tensor->Elements());
}

std::optional<Correctness> Judge::correctness() const {
  if (!correctness_.maximum_absolute_error) return std::nullopt;
  return correctness_;
}

Coverage Judge::coverage() const {
  Coverage coverage = coverage_;
  const auto timed = allowances_.find(Pattern::kTimed);
  if (workload_.measures_rounding && timed != allowances_.end()) {
    coverage.rounding_allowance = timed->second;
  }
  return coverage;
}

double& Judge::AllowanceFor(Pattern pattern) {
  return allowances_.try_emplace(pattern, LeastAllowance(workload_, pattern)).first->second;
}

Tolerance Judge::ToleranceFor(Pattern pattern, double allowance) const {
  if (pattern == Pattern::kTimed && !workload_.measures_rounding) return timed_tolerance_;
  return ToleranceWith(workload_, pattern, allowance);
}

Comparison Judge::Compare(const Tensors& tensors, uint64_t seed, const Effort& effort,
                          double allowance) const {
  std::mt19937_64 order(seed);
  return CompareSome(*workload_.oracle, tensors, ToleranceFor(PatternOf(seed), allowance), effort,
                     order);
}

// The book can only pass a call. For anything else the reference is asked, which knows the slices.
std::pair<Comparison, double> Judge::CompareBy(AnswerBook* book, const Tensors& tensors,
                                               uint64_t seed, Effort effort) {
  const double allowance = AllowanceFor(PatternOf(seed));
  if (const AnswerBook::Answer* known = book != nullptr ? book->Find(seed) : nullptr) {
    const Comparison comparison = CompareOutputs(known->AsTensors(workload_.outputs), tensors,
                                                 ToleranceFor(PatternOf(seed), allowance));
    if (comparison.wrong == 0) return {comparison, known->seconds};
  }
  AnswerBook::Answer answer;
  if (book != nullptr && !has_scales_ && book->HasRoomFor(workload_.outputs)) {
    effort.kept = &answer.outputs;
  }
  const double start = Seconds();
  const Comparison comparison = Compare(tensors, seed, effort, allowance);
  const double seconds = answer.seconds = Seconds() - start;
  if (!answer.outputs.empty() && !comparison.has_scales) book->Keep(seed, std::move(answer));
  return {comparison, seconds};
}

// Near the end of a type's range, an honest kernel may overflow on the way. And zeros are a fair
// input only for sums, whose outputs then shrink: a normalisation would magnify rounding instead.
bool Judge::IsFairTest(Pattern pattern, const Comparison& comparison) const {
  constexpr double kSparseShrinkage = 0.1;
  if (!IsDerived(pattern)) return true;
  for (size_t i = 0; i < comparison.magnitudes.size(); ++i) {
    const Magnitude& magnitude = comparison.magnitudes[i];
    const DType dtype = workload_.outputs[i].dtype;
    const double near_overflow = dtype == DType::kFp16 || dtype == DType::kFp8E5M2 ? 1e4 : 1e36;
    if (magnitude.largest > near_overflow && comparison.wrong > 0) return false;
    const bool is_known = i < timed_magnitudes_.size() && timed_magnitudes_[i].count > 0;
    if (pattern == Pattern::kSparse && is_known &&
        magnitude.Rms() > kSparseShrinkage * timed_magnitudes_[i].Rms()) {
      return false;
    }
  }
  return true;
}

Comparison Judge::AllowForRounding(const Tensors& tensors, uint64_t seed, Effort effort,
                                   Comparison comparison) {
  const Pattern pattern = PatternOf(seed);
  const bool is_measured = workload_.measures_rounding || IsDerived(pattern);
  if (!is_measured || !comparison.worst || std::isinf(comparison.worst->excess)) return comparison;

  double& usual = AllowanceFor(pattern);
  const double allowance = MeasureAllowance(workload_, tensors, comparison, usual, seed);
  if (usual + comparison.worst->excess <= allowance) {
    if (HoldsForOtherInputs(allowance, LeastAllowance(workload_, pattern))) usual = allowance;
    comparison.wrong = 0;
    return comparison;
  }
  if (allowance == usual) return comparison;
  // The same slices again, so that the message tells of what is wrong by the wider tolerance.
  effort.seconds = 0;
  effort.fewest_slices = comparison.slices;
  return Compare(tensors, seed, effort, allowance);
}

void Judge::Record(const Comparison& comparison) {
  Correctness& record = correctness_;
  record.maximum_absolute_error =
      std::max(record.maximum_absolute_error.value_or(0), comparison.maximum_absolute_error);
  record.maximum_relative_error =
      std::max(record.maximum_relative_error.value_or(0), comparison.maximum_relative_error);
  // A sample does not tell what share of all the elements match.
  if (comparison.is_whole) {
    record.matched_ratio = 1 - static_cast<double>(comparison.wrong) / comparison.compared;
  } else if (comparison.wrong > 0) {
    record.matched_ratio.reset();
  }

  coverage_.sampled_calls -= latest_ == Extent::kSample;
  latest_ = comparison.is_whole ? Extent::kWhole : Extent::kSample;
  ++(comparison.is_whole ? coverage_.whole_calls : coverage_.sampled_calls);
  if (comparison.is_whole) return;
  coverage_.largest_sample = std::max(coverage_.largest_sample,
                                      1.0 * comparison.compared / CountElements(workload_.outputs));
}

std::string Judge::AdviceOnNearMiss(const Comparison& comparison) const {
  constexpr double kNearMiss = 10;
  const Comparison::Mismatch& worst = comparison.worst.value();
  const double times = std::abs(worst.actual - worst.expected) / worst.allowed;
  if (workload_.is_stored_case) return "";
  constexpr double kRare = 0.01;
  if (IsInteger(workload_.outputs[worst.place.output].dtype) &&
      comparison.wrong < kRare * comparison.compared) {
    return ". Integers must be exact. If these are ties, or values at a threshold, break them as "
           "the reference does, or let the problem return the values instead. A quantiser's "
           "problem "
           "can state an absolute tolerance of 1";
  }
  if (!(times < kNearMiss)) return "";
  const char* remedy = operation_.BuiltInFolder() ? "compete under --tf32, which allows 1%"
                       : workload_.leniency       ? "give the workload a `tolerance`"
                       : operation_.TorchModel()
                           ? "give the problem a tolerance with get_tolerance()"
                           : "give the problem a tolerance with AllowedError";
  return fmt::format(
      ". That is a near miss, at most {:.1f} times the tolerance. If rounding is the cause, use a "
      "wider type or sum in blocks; or if the error is acceptable, {}",
      std::ceil(10 * times) / 10, remedy);
}

}  // namespace kerneldb::engine
