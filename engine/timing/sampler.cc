#include "engine/timing/sampler.h"

#include <algorithm>
#include <cmath>

#include "db/model/error.h"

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

}  // namespace kerneldb::engine
