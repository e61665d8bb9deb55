// Which runs may be compared, which of them stand, and how they rank.
//
// Runs are compared only within a comparison group: one workload, protocol, environment and metric.
// Nothing here depends on the order of its input, so files that hold the same runs show the same
// ranks, in whatever order they were imported or merged.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "db/model/sitting.h"
#include "db/model/specs.h"

namespace kerneldb {

struct Metric {
  std::string name;
  std::string statistic;
  std::string unit;

  auto operator<=>(const Metric&) const = default;
};

// The figure by which a run is ranked. A run that failed usually has none.
struct Primary {
  std::optional<Metric> metric;
  std::optional<double> value;
};

// Returns the timing's primary statistic, unrounded if a measurement has it. A run without a timing
// is ranked by its first measurement.
Primary PrimaryOf(const RunSpec& spec);

// Returns the key of the run's comparison group, which equals KernelIndex's. `operation` and
// `correctness` are those of its WorkloadFacts.
Digest ComparisonKey(const RunSpec& spec, const Digest& operation, const Digest& correctness);

// Returns a digest that is equal for runs that can replicate one another: those with the same
// source, flags, workload, protocol, hardware and metric. A run that failed, or that has no value
// or no source, has none.
std::optional<Digest> ExperimentOf(const RunSpec& spec, const Record& implementation,
                                   const Record& environment);

enum class Better { kLower, kHigher, kNeither };

// Lower is better for times, and higher for rates. Runs in any other unit are not ranked.
Better BetterFor(std::string_view unit);

// An entrant's newest run in one comparison group, trials and retracted runs aside.
struct Entry {
  int64_t group = 0;
  int64_t entrant = 0;
  Time observed_at;
  Digest digest;
  bool passed = false;
  bool source_native = false;
  Better better = Better::kNeither;
  std::optional<double> value;
  // The 95% interval. A sitting's run that has too few samples for one has their range here,
  // widened by the machine's drift.
  std::optional<std::array<double, 2>> interval;
  std::optional<Seat> seat;

  // Rank decides these two.
  bool standing = false;
  std::optional<int64_t> rank;
};

// Takes the entries of all the groups that share a workload, protocol and environment, because a
// failure has no value, and so lies in another group than the result that it unranks. Entries of
// one sitting share a rank unless their paired ratio tells them apart. Others that kerneldb
// measured share one if their intervals overlap.
void Rank(std::span<Entry> entries);

}  // namespace kerneldb
