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
  double queued_share = 0;  // Of the samples, those in which threads lacked a processor.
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

// Drift is assumed to be at least this much, until the machine has a past of this many commands.
inline constexpr double kAssumedDrift = 0.2;
inline constexpr size_t kShortestMachinePast = 5;

// Returns how far another sitting's value may lie from one that was taken beside `yardstick`.
Drift EstimateDrift(const store::MachinePast& past, const std::optional<Yardstick>& yardstick);

// Returns the value, and the interval in which 95% of other sittings' values will fall.
Estimate WithDrift(const Estimate& within_sitting, const Drift& drift);

}  // namespace kerneldb::engine
