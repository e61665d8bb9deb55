// How much of a run's work was compared with the reference, and how closely.
//
// KernelIndex's schema has no place for this, so a run keeps it among its measurements.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "db/model/specs.h"

namespace kerneldb {

struct Coverage {
  // Returns nothing for a run that does not say, such as an imported one.
  static std::optional<Coverage> Of(const RunSpec& run);
  // Whether this is one of AsMeasurements().
  static bool Includes(const Measurement& measurement);

  std::vector<Measurement> AsMeasurements() const;

  // All are of the real size.
  int64_t calls = 0;
  int64_t probes = 0;          // Calls on other inputs than the timed ones.
  int64_t whole_calls = 0;     // Every element was compared with the reference's.
  int64_t screened_calls = 0;  // Every element was compared with a trusted kernel's.
  int64_t sampled_calls = 0;   // Some elements were compared with the reference's.
  double largest_sample = 0;   // As a share of the elements.
  // The timed calls' largest tolerance, as a share of |expected| + rms; 0 if the problem states
  // one.
  double rounding_allowance = 0;
};

}  // namespace kerneldb
