// How near a run came to what its machine can do, as its record tells in its measurements.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/model/specs.h"

namespace kerneldb {

// A figure that a record lacks is 0.
struct Roofline {
  double fraction = 0;          // The least time that the ceilings allow, as a share of the run's.
  double bytes = 0, flops = 0;  // The least work that the workload needs.
  double bandwidth = 0, peak = 0;  // The ceilings, in bytes and in flops a second.

  static Roofline Of(const RunSpec& run);
  // `statistic` is that of the run's time.
  std::vector<Measurement> AsMeasurements(const std::string& statistic) const;

  bool IsComplete() const;
};

// Returns nothing if the record has none.
std::optional<double> RooflineFraction(const RunSpec& run);

}  // namespace kerneldb
