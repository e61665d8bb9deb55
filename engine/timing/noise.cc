#include "engine/timing/noise.h"

#include <fmt/core.h>

#include <cmath>

namespace kerneldb::engine {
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
