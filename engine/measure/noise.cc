#include "engine/measure/noise.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace kerneldb::engine {
namespace {

constexpr double kNoisyUncertainty = 0.02;

// A quarter of the samples lost a tenth of their time.
bool HadToWait(const NoiseClues& clues) {
  const auto is_delayed = [](double share) { return share > 0.1; };
  return 4 * std::ranges::count_if(clues.waiting_shares, is_delayed) >
         std::ssize(clues.waiting_shares);
}

// How much slower the last third is than the first, if their intervals do not meet.
double Slowdown(std::span<const double> samples) {
  const size_t third = samples.size() / 3;
  if (third < kFewestForInterval) return 0;
  const Estimate early = Summarize(samples.first(third)).median;
  const Estimate late = Summarize(samples.last(third)).median;
  return late.low > early.high || late.high < early.low ? late.value / early.value - 1 : 0;
}

NoiseSource LikelyCause(const Protocol& protocol, const Samples& samples, const NoiseClues& clues,
                        double nanoseconds) {
  if (clues.oversubscribed) return {"there are more threads than cores", "lower --threads"};
  if (HadToWait(clues)) {
    return {"its threads had to wait for processors",
            "stop other programs, or give kerneldb cores of its own with taskset"};
  }
  if (const double change = Slowdown(samples.nanoseconds); std::abs(change) > 0.05) {
    return {
        fmt::format("calls became {:.0f}% {} during the run, as when clocks or other load change",
                    100 * std::abs(change), change > 0 ? "slower" : "faster"),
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

std::string NoiseWarning::Text() const {
  return fmt::format("noisy timing (±{:.1f}%), probably because {}; {}", 100 * uncertainty,
                     source.cause, source.remedy);
}

std::optional<NoiseWarning> DiagnoseNoise(const Protocol& protocol, const Samples& samples,
                                          const NoiseClues& clues) {
  const Summary summary = Summarize(samples.nanoseconds);
  const Estimate& time = protocol.Primary(summary);
  // A sitting ends once its ratios are precise, which may be before the times themselves are.
  const double uncertainty =
      std::min<double>(time.Uncertainty(), clues.ratio_uncertainty.value_or(INFINITY));
  // Steady competition for processors gives a narrow interval around the wrong value.
  if (uncertainty <= kNoisyUncertainty && !HadToWait(clues)) return {};
  return NoiseWarning{time.Uncertainty(), LikelyCause(protocol, samples, clues, time.value)};
}

namespace {

// Returns the logarithm of the factor that 95% of such ratios stay within. It assumes no
// distribution, because a machine that is busy now and then has none that is known. The furthest of
// a few is likely to be passed, and so is widened.
double ReachOf(std::vector<double> ratios) {
  if (ratios.empty()) return 0;
  for (double& ratio : ratios) ratio = std::abs(std::log(ratio));
  std::ranges::sort(ratios, std::greater());
  return ratios[ratios.size() / 20] * (1 + 2.0 / std::max(ratios.size(), kShortestMachinePast));
}

double TypicalOf(const std::vector<double>& ratios) {
  return ratios.empty() ? 0 : std::abs(std::log(Median(ratios)));
}

}  // namespace

Yardstick WithWaiting(const Yardstick& yardstick, double waiting_share) {
  constexpr double kMostWaiting = 0.9;
  const double factor = 1 / (1 - std::min(waiting_share, kMostWaiting));
  return {std::round(yardstick.memory_ns * factor), std::round(yardstick.arithmetic_ns * factor)};
}

// The yardstick's past is set against its present, so a sitting on a machine that is unusually busy
// gets a wide interval at once. The kernel's past is set only against itself: if its new value
// could widen its own interval, no slowdown from a new library or driver would ever show.
Drift EstimateDrift(const store::MachinePast& past, const std::optional<Yardstick>& yardstick) {
  std::vector<double> own, memory, arithmetic;
  for (size_t i = 1; i < past.own_values.size(); ++i) {
    own.push_back(past.own_values[i - 1] / past.own_values[i]);
  }
  for (size_t i = 0; yardstick && i < past.yardsticks.size(); ++i) {
    memory.push_back(yardstick->memory_ns / past.yardsticks[i].memory_ns);
    arithmetic.push_back(yardstick->arithmetic_ns / past.yardsticks[i].arithmetic_ns);
  }

  // The kernel's own past is the best guide. The machine's stands in while that is short.
  double reach = std::max(ReachOf(own), std::log1p(kLeastDifference));
  if (own.size() >= kShortestMachinePast) {
    return {std::expm1(std::max({reach, TypicalOf(memory), TypicalOf(arithmetic)}))};
  }
  const std::vector<double>& stand_in = yardstick ? memory : past.repeat_ratios;
  reach = std::max({reach, ReachOf(stand_in), ReachOf(arithmetic)});
  if (stand_in.size() >= kShortestMachinePast) return {std::expm1(reach)};
  return {std::max(std::expm1(reach), kAssumedDrift), /*is_assumed=*/true};
}

Estimate WithDrift(const Estimate& within_sitting, const Drift& drift) {
  return Product(within_sitting, {1, 1 / (1 + drift.fraction), 1 + drift.fraction});
}

}  // namespace kerneldb::engine
