// A run's place in the sitting in which it was timed, and its ratios to the others there.
//
// A machine's speed drifts, so two times that were taken a minute apart can differ by more than
// most kernels do. The entrants of a sitting are timed in turns, and the drift cancels in the ratio
// of two samples from one round. Each run keeps its own ratios, so any two runs of a sitting can be
// compared wherever they are taken, and with none of the others at hand.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/statistics.h"
#include "db/model/digest.h"

namespace kerneldb {

// The seat of the entrant that takes part in all of a sitting's heats.
inline constexpr int64_t kSharedSeat = 0;

// Two processes that run the same code can differ by this much throughout, as when their pages fall
// in other cache sets. More rounds cannot reveal that, so a lesser difference never counts.
inline constexpr double kLeastDifference = 0.01;

// A run's time over that of another seat, from the rounds in which both were timed.
struct PairedRatio {
  int64_t seat = 0;
  Estimate ratio;
};

// The median times of two fixed pieces of work, which are timed between a sitting's turns. From one
// sitting to the next, they show how far the machine drifts. They are lengthened by as much as the
// run's own calls were by waiting for processors.
struct Yardstick {
  double memory_ns = 0;
  double arithmetic_ns = 0;
};

// The fraction by which another sitting's value may differ because the machine has changed speed.
struct Drift {
  double fraction = 0;
  bool is_assumed = false;  // The machine had too short a past to learn it from.
};

struct Seat {
  std::string sitting;  // 16 random hex digits.
  int64_t number = 0;
  std::vector<PairedRatio> ratios;  // To each lower seat of its heat.

  bool is_baseline = false;       // It was timed only because `run --against` named it.
  std::optional<Digest> against;  // The run of its own baseline.

  // A run that failed has none of these.
  std::optional<Yardstick> yardstick;
  std::optional<Drift> drift;
  std::optional<std::string> warning;  // Why the timing is noisy, and the remedy.
};

// Returns the time of `a` over that of `b`, with its 95% interval, if they are of one sitting.
// Seats of different heats are compared through the shared one, which is less precise.
std::optional<Estimate> RatioBetween(const Seat& a, const Seat& b);
inline std::optional<Estimate> PairedRatioOf(const std::optional<Seat>& a,
                                             const std::optional<Seat>& b) {
  return a && b ? RatioBetween(*a, *b) : std::nullopt;
}

}  // namespace kerneldb
