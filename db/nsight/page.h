// Reads what `ncu --csv` prints, for `profile` and for `import`.
//
// On its details page, a row is one metric of one launch, or a rule's advice. Its raw page has a
// column for each metric, a row of their units, and then a row for each launch.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/model/profile.h"

namespace kerneldb::nsight {

struct Launch {
  std::string kernel;
  std::string geometry;  // "grid (224, 1, 1), block (32, 4, 1)". Old versions do not give it.
  std::string device;    // An index.
  std::optional<std::string> gpu;  // Only the raw page names it.
  std::optional<double> nanoseconds;
  std::optional<double> memory_share, arithmetic_share;
  // In the file's units. A name that two sections have is followed by the later one's.
  std::vector<ProfileCounter> metrics;
  std::vector<std::string> other_metrics;  // Those whose value is no number: "Name: n/a".
  std::vector<std::string> advice;
};

// Returns where the header starts, or npos. The profiled program's own output may come before it.
size_t StartOfPage(std::string_view text);

// Returns them in the file's order. Throws an Error, which calls the text `name`, if it is damaged.
std::vector<Launch> ReadLaunches(std::string_view text, std::string_view name);

// Returns what its "==ERROR==" lines say, or "".
std::string ErrorsIn(std::string_view text);

// Takes at least one. Each kernel is a hot spot, and the metrics are those of the longest launch.
Profile ProfileOf(std::span<const Launch> launches);

}  // namespace kerneldb::nsight
