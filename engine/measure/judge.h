// Decides whether the outputs of one implementation's calls are right, and keeps the record of it.
// A judge lasts as long as its job does, through any number of workers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/measure/answer_book.h"
#include "engine/measure/comparison.h"
#include "engine/measure/job.h"
#include "engine/measure/patterns.h"

namespace kerneldb::engine {

class Judge {
 public:
  // `workload` is the job's own, or its small case. `protocol` applies only to the timed inputs.
  Judge(const Operation& operation, Workload workload, const Protocol& protocol);

  const Workload& workload() const { return workload_; }

  // Returns the patterns that are worth a probe. The first time, it may overwrite the inputs. A
  // derived pattern is dropped as soon as its outputs prove to be no fair test.
  const std::vector<Pattern>& ProbePatterns(const Tensors& tensors);

  // Returns the seed of an answer in the book whose inputs this implementation has not had.
  std::optional<uint64_t> SeedFrom(const AnswerBook& book, Pattern pattern) const {
    return book.UnseenSeed(pattern, seeds_);
  }

  void CountCall(uint64_t seed);
  // These return what is wrong with the latest call, whose inputs came from `seed`, if anything is.
  // They throw a Failure if the reference is at fault. The answer is taken from the book, or put in
  // it.
  std::optional<std::string> FindFault(const Tensors& tensors, uint64_t seed, const Effort& effort,
                                       AnswerBook* book = nullptr);
  // Compares every element with a trusted kernel's, and asks the reference where they differ most.
  std::optional<std::string> Screen(const Tensors& tensors, uint64_t seed,
                                    std::span<const HostTensor> trusted);
  // Looks for elements that are NaN or were not written, which needs no reference.
  std::optional<std::string> FindNans(const Tensors& tensors);

  // Returns the element that the latest of those three found fault with.
  const std::optional<WrongElement>& mismatch() const { return mismatch_; }

  // Returns the most elements of one call that were beyond the tolerance, and were let pass.
  int64_t excused() const { return excused_; }

  // Whether outputs alone, without the reference's scales, are enough for Screen.
  bool CanScreen() const { return !has_scales_; }
  bool has_compared_latest_whole() const { return latest_ == Extent::kWhole; }
  bool has_compared_latest() const { return latest_ != Extent::kNone; }
  // Returns how long it would take to compare every element of a call.
  double whole_seconds() const { return whole_seconds_; }

  // Returns nothing before the first comparison.
  std::optional<Correctness> correctness() const;
  Coverage coverage() const;

 private:
  enum class Extent { kNone, kSample, kWhole };

  double& AllowanceFor(Pattern pattern);
  Tolerance ToleranceFor(Pattern pattern, double allowance) const;
  Comparison Compare(const Tensors& tensors, uint64_t seed, const Effort& effort,
                     double allowance) const;
  // Also returns the seconds that the reference took, now or when the book got its answer.
  std::pair<Comparison, double> CompareBy(AnswerBook* book, const Tensors& tensors, uint64_t seed,
                                          Effort effort);
  bool IsFairTest(Pattern pattern, const Comparison& comparison) const;
  Comparison AllowForRounding(const Tensors& tensors, uint64_t seed, Effort effort,
                              Comparison comparison);
  std::optional<std::string> FindFaultDespiteLeniency(const Tensors& tensors, Pattern pattern,
                                                      const Comparison& comparison) const;
  void Record(const Comparison& comparison);
  std::string AdviceOnNearMiss(const Comparison& comparison) const;

  const Operation& operation_;
  const Workload workload_;
  const Tolerance timed_tolerance_;  // If the problem states one.
  std::optional<std::vector<Pattern>> probe_patterns_;
  std::map<Pattern, double> allowances_;
  std::vector<Magnitude> timed_magnitudes_;
  std::set<uint64_t> seeds_;  // Of all its calls.
  bool has_scales_ = false;
  int64_t excused_ = 0;
  double whole_seconds_ = INFINITY;
  Extent latest_ = Extent::kNone;
  Correctness correctness_;
  Coverage coverage_;
  std::optional<WrongElement> mismatch_;
};

}  // namespace kerneldb::engine
