// Finds runs, with their ranks and staleness.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "db/store/database.h"
#include "db/store/filter.h"
#include "db/store/result.h"

namespace kerneldb::store {

enum class Listing {
  kAll,     // Newest first.
  kRanked,  // By operation and comparison group, then best first.
  kStale,   // Ranked, stale and not superseded: oldest first.
};

// Writers wait while `take` runs, so it must not wait for the user.
void ForEachResult(const Database& database, Listing listing, const Filter& filter,
                   const std::function<void(const Result&)>& take);
std::vector<Result> SelectResults(const Database& database, Listing listing, const Filter& filter);
Result ResultOfRow(const Database& database, int64_t run_row);

// The run with this digest, unique prefix of one, or external id (then its newest). Else throws.
Result FindRun(const Database& database, std::string_view name);

// The best value in a comparison group, if any run is ranked there.
std::optional<double> LeadingValue(const Database& database, const Result& member);

}  // namespace kerneldb::store
