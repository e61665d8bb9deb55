// Which figure of a run is compared, and which runs it may be compared with.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "db/model/digest.h"
#include "db/model/run.h"

namespace kerneldb {

struct Metric {
  std::string name;
  std::string statistic;
  std::string unit;

  auto operator<=>(const Metric&) const = default;
};

struct Primary {
  std::optional<Metric> metric;
  std::optional<double> value;
};

// The timing's primary statistic, unrounded if a measurement has it; else the first measurement.
Primary PrimaryOf(const RunSpec& spec);

// `operation` and `correctness` are the workload's (see WorkloadFacts).
Digest ComparisonKey(const RunSpec& spec, const Digest& operation, const Digest& correctness);

// How many nanoseconds one `unit` is, if it is a unit of time.
std::optional<double> NanosecondsPer(std::string_view unit);

enum class Better { kLower, kHigher, kNeither };

// Lower for times, higher for rates.
Better BetterFor(std::string_view unit);

}  // namespace kerneldb
