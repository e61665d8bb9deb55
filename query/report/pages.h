// What each kind of page shows. A function here returns the values for the template of the same
// name, as plain text: the template escapes them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "query/answers/run_page.h"
#include "query/answers/score.h"
#include "query/report/chart.h"
#include "query/report/site.h"

namespace kerneldb::query::report {

// `scores` are those of all campaigns.
View OverviewView(const Site& site, std::span<const Score> scores);
View RecordsView(const Site& site);
View OperationView(const Site& site, const SiteOperation& operation);
// `base_url` is where the site is published.
View RunView(const Site& site, const RunPage& page, const std::optional<std::string>& base_url);
// A run's page has its source if that is short, and otherwise links to the files.
bool IsShownInPage(const Implementation& implementation, const SourceFile& file);
View CampaignView(const Site& site, const std::string& campaign, std::span<const Score> scores);

// For templates/models.html: campaigns down, and levels across.
View ModelsView(const Site& site, std::span<const Score> scores);
// For templates/heat_map.html.
View HeatMapView(const Site& site, const Matrix& matrix);

// These word a run, and make the rows and bars that several pages show.

std::string ResultText(const store::Result& run);  // "5.94 ms", or how it failed.
std::string WithSpaces(std::string name);          // "runtime error"
std::string BetterText(const store::Result& run);  // "median latency, lower is better"

View RunRow(const Site& site, const store::Result& run);

// For templates/leaderboard.html. The ranked runs are of one group, and come first, best first.
View LeaderboardTable(const Site& site, const Runs& leaderboard, const store::Result* leader,
                      std::string_view current_run_id = "");
// For templates/run_list.html.
View RunList(const Site& site, const Runs& runs, const char* detail_title,
             const std::function<std::string(const store::Result&)>& detail_of);

// The charts of an operation's page. An entrant has one colour in all of them.

// One for each size that was swept while all else stayed the same.
std::vector<Chart> ScalingCharts(const Site& site, const SiteOperation& operation);

// One for each comparison group whose record has changed hands.
std::vector<Chart> RecordCharts(const Site& site, const SiteOperation& operation);

// One for each workload, protocol and machine on which an entrant was measured more than once.
std::vector<Chart> HistoryCharts(const Site& site, const SiteOperation& operation);

// One for each environment whose runs record their work and its ceilings.
std::vector<Chart> RooflineCharts(const Site& site, const SiteOperation& operation);

}  // namespace kerneldb::query::report
