// How far a timing can be believed: the noise within its sitting, and the drift between sittings.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "db/store/machine_past.h"
#include "engine/device/device.h"
#include "engine/measure/sampler.h"

namespace kerneldb::engine {

struct NoiseClues {
  // For each sample, the share of its time in which a thread lacked a processor.
  std::span<const double> waiting_shares;
  bool oversubscribed = false;
  std::span<const NoiseSource> standing;    // What the machine suffers from, the likeliest first.
  std::optional<double> ratio_uncertainty;  // That of its most precise ratio to another entrant.
};

struct NoiseWarning {
  double uncertainty = 0;
  NoiseSource source;

  std::string Text() const;
};

// Says why a timing is imprecise, and what to do about it. Returns nothing if the timing is good.
std::optional<NoiseWarning> DiagnoseNoise(const Protocol& protocol, const Samples& samples,
                                          const NoiseClues& clues);

// The yardstick is timed on the processors' own clocks, because other programs interrupt its long
// passes far more than they do a short kernel. Returns it as it would be had it waited for them as
// much as the kernel did, which is `waiting_share` of the time.
Yardstick WithWaiting(const Yardstick& yardstick, double waiting_share);

// Drift is assumed to be at least this much, until the machine has a past of this many commands.
inline constexpr double kAssumedDrift = 0.2;
inline constexpr size_t kShortestMachinePast = 5;

// Returns how far another sitting's value may lie from one that was taken beside `yardstick`.
Drift EstimateDrift(const store::MachinePast& past, const std::optional<Yardstick>& yardstick);

// A flush leaves some of Python and PyTorch in the last-level cache, and more of it the sooner a
// module's turn comes again. So a cold call on the CPU takes up to this much longer among several
// entrants than alone, which no yardstick shows.
inline constexpr double kCompanyNanoseconds = 30'000;

// Returns the value, and the interval in which 95% of other sittings' values will fall.
Estimate WithDrift(const Estimate& within_sitting, const Drift& drift);

}  // namespace kerneldb::engine
