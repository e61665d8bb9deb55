#include "db/model/coverage.h"

#include <algorithm>
#include <map>
#include <string>

namespace kerneldb {
namespace {

constexpr std::pair<const char*, int64_t Coverage::*> kCoverageCounts[] = {
    {"check_calls", &Coverage::calls},
    {"check_probes", &Coverage::probes},
    {"check_whole_calls", &Coverage::whole_calls},
    {"check_screened_calls", &Coverage::screened_calls},
    {"check_sampled_calls", &Coverage::sampled_calls}};
constexpr std::pair<const char*, double Coverage::*> kCoverageRatios[] = {
    {"check_largest_sample", &Coverage::largest_sample},
    {"check_rounding_allowance", &Coverage::rounding_allowance}};

}  // namespace

std::optional<Coverage> Coverage::Of(const RunSpec& run) {
  constexpr double kLargestCount = 0x1p53;
  std::map<std::string, double> values;
  for (const Measurement& each : run.measurements.value_or(std::vector<Measurement>())) {
    if (Includes(each)) values[each.metric] = std::clamp(each.value, 0.0, kLargestCount);
  }
  if (values.empty()) return std::nullopt;
  Coverage coverage;
  for (const auto& [metric, member] : kCoverageCounts) coverage.*member = values[metric];
  for (const auto& [metric, member] : kCoverageRatios) coverage.*member = values[metric];
  return coverage;
}

bool Coverage::Includes(const Measurement& measurement) {
  const auto names_it = [&](const auto& entry) { return measurement.metric == entry.first; };
  return measurement.statistic == "exact" && (std::ranges::any_of(kCoverageCounts, names_it) ||
                                              std::ranges::any_of(kCoverageRatios, names_it));
}

// Zeros are left out, because every run of a large database would carry them.
std::vector<Measurement> Coverage::AsMeasurements() const {
  std::vector<Measurement> all;
  for (const auto& [metric, member] : kCoverageCounts) {
    if (this->*member > 0) {
      all.push_back({metric, "count", "exact", static_cast<double>(this->*member)});
    }
  }
  for (const auto& [metric, member] : kCoverageRatios) {
    if (this->*member > 0) all.push_back({metric, "ratio", "exact", this->*member});
  }
  return all;
}

}  // namespace kerneldb
