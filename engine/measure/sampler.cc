#include "engine/measure/sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace kerneldb::engine {
namespace {

constexpr int kMostWarmUps = 25;
constexpr int kMostDroppedInARow = 200;
// Reading the clock costs some tens of nanoseconds: 1% or more of a call that is shorter than this.
constexpr double kTooShortNanoseconds = 3'000;
constexpr double kBatchNanoseconds = 50'000;
// What a call may gain from following another at once.
constexpr double kBatchGainNanoseconds = 500;

std::span<const double> TurnsBetween(const Samples& samples, size_t first_round, size_t end_round) {
  return std::span(samples.turns)
      .subspan(first_round - samples.first_round, end_round - first_round);
}

}  // namespace

std::optional<Estimate> Protocol::Ratio(const Samples& a, const Samples& b) const {
  const size_t first = std::max(a.first_round, b.first_round);
  const size_t end = std::min(a.first_round + a.turns.size(), b.first_round + b.turns.size());
  if (end < first + kFewestPairs) return std::nullopt;
  const auto estimate = kind == kDefault ? MedianOfRatios : RatioOfMeans;
  return estimate(TurnsBetween(a, first, end), TurnsBetween(b, first, end));
}

StoppingRule StoppingRule::For(const Protocol& protocol, double workload_bytes) {
  if (protocol.kind == Protocol::kKernelBench) {
    return {.enough = kKernelBenchSamples, .precision = INFINITY, .seconds = INFINITY};
  }
  return {.enough = 10,
          .precision = 0.005,
          .seconds = workload_bytes < kLargeWorkloadBytes ? 2. : 15.,
          .fewest = kFewestPairs,
          .overtime_seconds = 8};
}

StoppingRule StoppingRule::WithRestarts() const {
  return {.enough = kKernelBenchSamples,
          .precision = INFINITY,
          .seconds = seconds,
          .fewest = fewest,
          .restarts = true};
}

StoppingRule StoppingRule::ForVerdicts() const {
  StoppingRule rule = *this;
  rule.overtime_seconds *= 3;
  rule.ample_rounds = 100;  // The threshold may be well above 10%.
  rule.widest_arm = 0.023;  // That lets `gate` rule out a change of 5% in ten series at once.
  return rule;
}

// A ratio has the errors of two medians in it. One that is far from 1 decides its rank long before
// it is as precise as that, and is then wanted only to within a tenth of the difference.
bool StoppingRule::IsSettled(const Estimate& ratio, double elapsed_seconds, size_t rounds) const {
  constexpr double kLoosest = 0.02;
  constexpr double kClearGap = 1.1;
  const bool is_clear = ratio.low > kClearGap || ratio.high < 1 / kClearGap;
  const bool has_had_enough =
      elapsed_seconds >= seconds / 2 || (is_clear && rounds >= ample_rounds);
  if (has_had_enough && !IsInDoubt(ratio)) return true;
  const double of_difference = std::min(std::abs(std::log(ratio.value)) / 10, kLoosest);
  return ratio.Uncertainty() <= std::max(std::hypot(precision, precision), of_difference);
}

// The question is put after every round, so luck has many chances to answer it. That is why a
// difference must be surer here than ranks require.
bool StoppingRule::IsInDoubt(const Estimate& ratio) const {
  constexpr double kSurelyApart = 1 + 1.25 * kLeastDifference;
  // A call has fixed costs, so 5% more work may take only this many times as long.
  constexpr double kWorthKnowing = 1.03;

  const auto [value, low, high] = ratio.value < 1 ? ratio.Inverse() : ratio;
  const double arm = std::log(std::max(high / value, value / low));
  if (arm > widest_arm) return std::log(value) < 2.5 * arm;
  return low <= kSurelyApart && high >= kWorthKnowing;
}

double WarmUp(const Protocol& protocol, const StoppingRule& rule, Subject& subject) {
  const bool is_brief = protocol.kind == Protocol::kKernelBench || rule.restarts;
  const int most = is_brief ? kKernelBenchWarmUps
                            : std::max(kMostWarmUps - subject.CallsSoFar(), kKernelBenchWarmUps);
  const double deadline = subject.Now() + rule.seconds / 10;
  double quickest = subject.WarmUp();
  for (int calls = 1; calls < most && subject.Now() < deadline; ++calls) {
    quickest = std::min(quickest, subject.WarmUp());
  }
  return quickest;
}

namespace {

class Rounds {
 public:
  Rounds(const Protocol& protocol, const StoppingRule& rule, std::span<Subject* const> subjects)
      : protocol_(protocol), rule_(rule) {
    for (Subject* subject : subjects) timings_.push_back({subject});
  }

  std::vector<std::optional<Samples>> Run(std::mt19937_64& random,
                                          const std::function<bool()>& between_turns) {
    std::vector<Timing*> order;
    for (Timing& timing : timings_) {
      order.push_back(&timing);
      if (!rule_.restarts) GiveTurn(timing, &Rounds::Prepare);
    }
    const auto has_left = [](const Timing* timing) { return timing->state != kSampling; };
    for (std::erase_if(order, has_left); !order.empty(); std::erase_if(order, has_left)) {
      std::ranges::shuffle(order, random);
      for (Timing* timing : order) {
        if (between_turns()) in_caches_ = nullptr;
        GiveTurn(*timing, &Rounds::Sample);
      }
    }
    std::vector<std::optional<Samples>> results(timings_.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (timings_[i].state == kDone) results[i] = std::move(timings_[i].samples);
    }
    return results;
  }

 private:
  enum State { kSampling, kDone, kFailed };

  // One subject's progress.
  struct Timing {
    Subject* subject;
    State state = kSampling;
    Samples samples;
    std::vector<double> sorted;
    double seconds = 0;            // The wall time of its turns.
    std::optional<double> single;  // The nanoseconds of its quickest warm-up call.
  };

  void GiveTurn(Timing& timing, void (Rounds::*step)(Timing&)) try {
    timing.subject->BeginTurn();
    const double start = timing.subject->Now();
    (this->*step)(timing);
    in_caches_ = &timing;
    const double seconds = timing.subject->Now() - start;
    if (timing.seconds >= rule_.seconds) overtime_seconds_ += seconds;
    timing.seconds += seconds;
    DoubtBatches(timing);
    if (IsDone(timing)) timing.state = kDone;
    timing.subject->EndTurn(timing.state == kDone);
  } catch (const Failure& failure) {
    timing.state = kFailed;
    timing.subject->Fail(failure);
  }

  void Prepare(Timing& timing) {
    const double single = WarmUp(protocol_, rule_, *timing.subject);
    if (protocol_.kind == Protocol::kKernelBench) timing.subject->Sample(1);
    if (timing.single) return;
    timing.single = single;
    if (protocol_.cold || single >= kTooShortNanoseconds || !timing.subject->CanRepeatCalls()) {
      return;
    }
    timing.samples.calls_per_sample = std::ceil(kBatchNanoseconds / std::max(single, 50.0));
  }

  void Sample(Timing& timing) {
    const double deadline = timing.subject->Now() + rule_.seconds / kFewestForInterval;
    if (rule_.restarts) {
      Prepare(timing);
    } else if (!protocol_.cold && in_caches_ != &timing) {
      timing.subject->WarmUp();  // Brings back its own code and buffers.
    }
    std::vector<double>& all = timing.samples.nanoseconds;
    const size_t first = all.size();
    const size_t end =
        rule_.restarts ? std::min(first + rule_.enough / kFewestForInterval + 1, rule_.enough) : 0;
    do {
      all.push_back(UndisturbedSample(timing));
      timing.samples.ends.push_back(timing.subject->Now());
      timing.sorted.insert(std::ranges::upper_bound(timing.sorted, all.back()), all.back());
    } while (all.size() < end && timing.subject->Now() < deadline);
    timing.samples.turns.push_back(protocol_.Value(std::span(all).subspan(first)));
  }

  static double UndisturbedSample(Timing& timing) {
    for (int attempt = 0; attempt < kMostDroppedInARow; ++attempt) {
      if (const auto sample = timing.subject->Sample(timing.samples.calls_per_sample)) {
        return *sample;
      }
      ++timing.samples.dropped;
    }
    throw Failure{Status::kIncompleteEvidence,
                  fmt::format("{} samples in a row were disturbed; try a quieter machine",
                              kMostDroppedInARow)};
  }

  // The calls of a batch see the same inputs, so a kernel could answer them from memory. Batches
  // are believed only while they agree with single calls on fresh inputs. Otherwise it starts anew.
  static void DoubtBatches(Timing& timing) {
    const Samples& samples = timing.samples;
    if (samples.calls_per_sample == 1 || samples.turns.size() < kFewestPairs) return;
    if (timing.sorted[timing.sorted.size() / 2] >= *timing.single - kBatchGainNanoseconds) return;
    timing = {.subject = timing.subject,
              .samples = {.first_round = samples.first_round + samples.turns.size()},
              .single = timing.single};
  }

  // It stays for as long as another that is still there needs it to settle their ratio. Without any
  // settled ratio, as when it is alone, it stays until its own median is precise.
  bool IsDone(const Timing& timing) const {
    if (timing.seconds >= rule_.seconds && timing.samples.turns.size() >= rule_.fewest) {
      return overtime_seconds_ >= rule_.overtime_seconds || !HasRatioInDoubt(timing);
    }
    if (timing.sorted.size() < rule_.enough) return false;
    if (std::isinf(rule_.precision)) return true;
    bool has_settled_ratio = false;
    for (const Timing& other : timings_) {
      if (&other == &timing || other.state == kFailed) continue;
      const std::optional<Estimate> ratio = protocol_.Ratio(timing.samples, other.samples);
      const bool is_settled = ratio && other.sorted.size() + 1 >= rule_.enough &&
                              rule_.IsSettled(*ratio, timing.seconds, timing.samples.turns.size());
      if (!is_settled && other.state == kSampling) return false;
      has_settled_ratio |= is_settled;
    }
    return has_settled_ratio || MedianOfSorted(timing.sorted).Uncertainty() <= rule_.precision;
  }

  bool HasRatioInDoubt(const Timing& timing) const {
    return std::ranges::any_of(timings_, [&](const Timing& other) {
      if (&other == &timing || other.state != kSampling) return false;
      const std::optional<Estimate> ratio = protocol_.Ratio(timing.samples, other.samples);
      return ratio && rule_.IsInDoubt(*ratio);
    });
  }

  const Protocol& protocol_;
  const StoppingRule& rule_;
  std::vector<Timing> timings_;
  double overtime_seconds_ = 0;
  const Timing* in_caches_ = nullptr;  // Whose turn was the last thing to run.
};

}  // namespace

std::vector<std::optional<Samples>> TimeInTurns(const Protocol& protocol, const StoppingRule& rule,
                                                std::span<Subject* const> subjects,
                                                std::mt19937_64& random,
                                                const std::function<bool()>& between_turns) {
  return Rounds(protocol, rule, subjects).Run(random, between_turns);
}

std::vector<PairedRatio> RatiosToLowerSeats(const Protocol& protocol, const SeatSamples& own,
                                            std::span<const SeatSamples> heat) {
  std::vector<PairedRatio> ratios;
  for (const SeatSamples& other : heat) {
    if (other.number >= own.number) continue;
    if (const auto ratio = protocol.Ratio(own.samples, other.samples)) {
      ratios.push_back({other.number, *ratio});
    }
  }
  return ratios;
}

}  // namespace kerneldb::engine
