// Runs as the rows and bars that several pages show.
#pragma once

#include <string>

#include "query/report/site.h"

namespace kerneldb::query::report {

std::string ResultText(const store::Result& run);  // "5.94 ms", or how it failed.
std::string WithSpaces(std::string name);          // "runtime error"
std::string BetterText(const store::Result& run);  // "median latency, lower is better"

View RunRow(const Site& site, const store::Result& run);

// For templates/leaderboard.html. The ranked runs are of one group, and come first, best first.
Views LeaderboardRows(const Site& site, const Runs& leaderboard,
                      std::string_view current_run_id = "");

}  // namespace kerneldb::query::report
