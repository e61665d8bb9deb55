// What each kind of page shows. A function here returns the values for the template of the same
// name, as plain text: the template escapes them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "query/answers/run_page.h"
#include "query/answers/score.h"
#include "query/report/chart.h"
#include "query/report/site.h"

namespace kerneldb::query::report {

View OverviewView(const Site& site);
View OperationView(const Site& site, const SiteOperation& operation);
View RunView(const Site& site, const RunPage& page, const std::string& manifest);
// `scores` are those of all campaigns.
View CampaignView(const Site& site, const std::string& campaign, std::span<const Score> scores);

// These word a run, and make the rows and bars that several pages show.

std::string ResultText(const store::Result& run);  // "5.94 ms", or how it failed.
std::string WithSpaces(std::string name);          // "runtime error"
std::string BetterText(const store::Result& run);  // "median latency, lower is better"

View RunRow(const Site& site, const store::Result& run);

// For templates/leaderboard.html. The ranked runs are of one group, and come first, best first.
Views LeaderboardRows(const Site& site, const Runs& leaderboard,
                      std::string_view current_run_id = "");

// The charts of an operation's page. An entrant has one colour in all of them.

// One for each size that was swept while all else stayed the same.
std::vector<Chart> ScalingCharts(const Site& site, const SiteOperation& operation);

// One for each workload, protocol and machine on which an entrant was measured more than once.
std::vector<Chart> HistoryCharts(const Site& site, const SiteOperation& operation);

// One for each environment whose runs record their work and its ceilings.
std::vector<Chart> RooflineCharts(const Site& site, const SiteOperation& operation);

}  // namespace kerneldb::query::report
