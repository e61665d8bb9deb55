// The charts of an operation's page. An entrant has one colour in all of them.
#pragma once

#include <vector>

#include "query/report/chart.h"
#include "query/report/site.h"

namespace kerneldb::query::report {

// One for each size that was swept while all else stayed the same.
std::vector<Chart> ScalingCharts(const Site& site, const SiteOperation& operation);

// One for each workload, protocol and machine on which an entrant was measured more than once.
std::vector<Chart> HistoryCharts(const Site& site, const SiteOperation& operation);

// One for each environment whose runs record their work and its ceilings.
std::vector<Chart> RooflineCharts(const Site& site, const SiteOperation& operation);

}  // namespace kerneldb::query::report
