// Reads Nsight Compute's details page. Each row is one metric of one launch, or a rule's advice.

#include <algorithm>
#include <cmath>
#include <map>

#include "base/csv.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/profile/profile.h"

namespace kerneldb::engine {
namespace {

struct ProfiledLaunch {
  std::string kernel;
  double nanoseconds = 0;
  std::optional<double> memory_share, arithmetic_share;
  std::vector<ProfileCounter> counters;
  std::vector<std::string> advice;
};

void AddMetric(const ProfileCounter& metric, ProfiledLaunch& launch) {
  const auto& [name, value, unit] = metric;
  // Older versions write "usecond" for "us".
  if (name == "Duration") {
    launch.nanoseconds = value * NanosecondsPer(unit.substr(0, 2)).value_or(1e9);
  }
  if (name == "Memory Throughput" && unit == "%") launch.memory_share = value / 100;
  if (name == "Compute (SM) Throughput") launch.arithmetic_share = value / 100;
  launch.counters.push_back(metric);
}

}  // namespace

bool ReadNsightPage(std::string_view text, Profile& profile) {
  const size_t start = text.find(R"("ID","Process ID")");
  if (start == text.npos) return false;
  const CsvTable table = ParseCsv(ValidUtf8(text.substr(start)), "Nsight Compute's output");
  const std::vector<std::string>& header = table.lines.front().cells;
  std::map<std::string, ProfiledLaunch> launches;
  for (const CsvTable::Line& row : std::span(table.lines).subspan(1)) {
    const auto cell = [&](const char* column) {
      const size_t index = std::ranges::find(header, column) - header.begin();
      return index < row.cells.size() ? row.cells[index] : "";
    };
    if (cell("Kernel Name").empty()) continue;
    ProfiledLaunch& launch = launches[cell("ID")];
    launch.kernel = cell("Kernel Name");
    if (!cell("Rule Description").empty()) launch.advice.push_back(cell("Rule Description"));
    const std::optional<double> value = ParseNumber(Join(Split(cell("Metric Value"), ','), ""));
    if (value && std::isfinite(*value)) {
      AddMetric({cell("Metric Name"), *value, cell("Metric Unit")}, launch);
    }
  }
  if (launches.empty()) return false;

  const ProfiledLaunch* longest = &launches.begin()->second;
  for (const auto& [id, launch] : launches) {
    profile.hot_spots.push_back({.function = launch.kernel, .share = launch.nanoseconds});
    if (launch.nanoseconds > longest->nanoseconds) longest = &launch;
  }
  profile.memory_share = longest->memory_share;
  profile.arithmetic_share = longest->arithmetic_share;
  profile.counters = longest->counters;
  profile.remarks = longest->advice;
  if (launches.size() > 1) {
    profile.remarks.push_back(fmt::format("The figures are those of the longest of its {}, {}.",
                                          Count(launches.size(), "launch", "launches"),
                                          Shorten(longest->kernel, kLongestName)));
  }
  return true;
}

}  // namespace kerneldb::engine
