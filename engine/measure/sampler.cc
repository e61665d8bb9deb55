#include "engine/measure/sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace kerneldb::engine {
namespace {

constexpr int kMostWarmUps = 25;
constexpr int kMostDroppedInARow = 200;
// Reading the clock costs some tens of nanoseconds: 1% or more of a call that is shorter than this.
constexpr double kTooShortNanoseconds = 3'000;
constexpr double kBatchNanoseconds = 50'000;
// What a call may gain from following another at once.
constexpr double kBatchGainNanoseconds = 500;

Samples TakeSamples(const StoppingRule& rule, Subject& subject, double start,
                    int calls_per_sample) {
  Samples samples{.calls_per_sample = calls_per_sample};
  std::vector<double> sorted;
  for (int dropped_in_a_row = 0; !rule.Done(sorted, subject.Now() - start);) {
    if (const std::optional<double> sample = subject.Sample(samples.calls_per_sample)) {
      samples.nanoseconds.push_back(*sample);
      sorted.insert(std::ranges::upper_bound(sorted, *sample), *sample);
      dropped_in_a_row = 0;
      continue;
    }
    ++samples.dropped;
    if (++dropped_in_a_row == kMostDroppedInARow) {
      throw Error(
          "the device was throttled during {} samples in a row; let it cool, or lock its "
          "clocks lower",
          dropped_in_a_row);
    }
  }
  return samples;
}

}  // namespace

StoppingRule StoppingRule::For(const Protocol& protocol, double workload_bytes) {
  if (protocol.kind == Protocol::kKernelBench) {
    return {.enough = kKernelBenchSamples, .precision = INFINITY, .seconds = INFINITY};
  }
  return {.enough = 10,
          .precision = 0.005,
          .seconds = workload_bytes < kLargeWorkloadBytes ? 2. : 15.,
          .fewest = 3};
}

bool StoppingRule::Done(std::span<const double> sorted, double elapsed_seconds) const {
  if (elapsed_seconds >= seconds && sorted.size() >= fewest) return true;
  return sorted.size() >= enough && MedianOfSorted(sorted).Uncertainty() <= precision;
}

double WarmUp(const Protocol& protocol, const StoppingRule& rule, Subject& subject) {
  const int most = protocol.kind == Protocol::kKernelBench ? kKernelBenchWarmUps : kMostWarmUps;
  const double deadline = subject.Now() + rule.seconds / 10;
  double quickest = subject.WarmUp();
  for (int calls = 1; calls < most && subject.Now() < deadline; ++calls) {
    quickest = std::min(quickest, subject.WarmUp());
  }
  return quickest;
}

Samples Collect(const Protocol& protocol, const StoppingRule& rule, Subject& subject) {
  const double start = subject.Now();
  const double single = WarmUp(protocol, rule, subject);
  if (protocol.kind == Protocol::kKernelBench) subject.Sample(1);
  if (protocol.cold || single >= kTooShortNanoseconds) return TakeSamples(rule, subject, start, 1);

  // The calls of a batch see the same inputs, so a kernel could answer them from memory. Batches
  // are believed only if they agree with single calls on fresh inputs.
  Samples batches =
      TakeSamples(rule, subject, start, std::ceil(kBatchNanoseconds / std::max(single, 50.0)));
  if (Summarize(batches.nanoseconds).median.value >= single - kBatchGainNanoseconds) return batches;
  return TakeSamples(rule, subject, subject.Now(), 1);
}

namespace {

constexpr double kNoisyUncertainty = 0.02;
constexpr double kNoisyQueuedShare = 0.25;

// How much slower the last third is than the first, if their intervals do not meet.
double Drift(std::span<const double> samples) {
  const size_t third = samples.size() / 3;
  if (third < 6) return 0;
  const Estimate early = Summarize(samples.first(third)).median;
  const Estimate late = Summarize(samples.last(third)).median;
  return late.low > early.high || late.high < early.low ? late.value / early.value - 1 : 0;
}

NoiseSource LikelyCause(const Protocol& protocol, const Samples& samples, const NoiseClues& clues,
                        double nanoseconds) {
  if (clues.oversubscribed) return {"there are more threads than cores", "lower --threads"};
  if (clues.queued_share > kNoisyQueuedShare) {
    return {"its threads had to wait for processors",
            "stop other programs, or give kerneldb cores of its own with taskset"};
  }
  if (const double drift = Drift(samples.nanoseconds); std::abs(drift) > 0.05) {
    return {
        fmt::format("calls became {:.0f}% {} during the run, as when clocks or other load change",
                    100 * std::abs(drift), drift > 0 ? "slower" : "faster"),
        "fix the clock speed, and run it again on an idle machine"};
  }
  if (samples.nanoseconds.size() < 10) {
    return {fmt::format("there was time for only {} samples", samples.nanoseconds.size()),
            "use a smaller size, or --protocol kernelbench for 100"};
  }
  if (protocol.cold && nanoseconds < 50'000) {
    return {"a call this short is mostly cache misses", "use a larger size, or --cache warm"};
  }
  if (!clues.standing.empty()) return clues.standing.front();
  return {"the kernel's own time varies",
          "look for allocation, locks or uneven shares of work in it"};
}

}  // namespace

std::optional<std::string> NoiseWarning(const Protocol& protocol, const Samples& samples,
                                        const NoiseClues& clues) {
  const Summary summary = Summarize(samples.nanoseconds);
  const Estimate& time = protocol.Primary(summary);
  // Steady competition for processors gives a narrow interval around the wrong value.
  if (time.Uncertainty() <= kNoisyUncertainty && clues.queued_share <= kNoisyQueuedShare) return {};
  const NoiseSource source = LikelyCause(protocol, samples, clues, time.value);
  return fmt::format("noisy timing (±{:.1f}%), probably because {}; {}", 100 * time.Uncertainty(),
                     source.cause, source.remedy);
}

}  // namespace kerneldb::engine
