// The view of each kind of page, for the template of the same name.
#pragma once

#include <span>
#include <string>

#include "query/analysis/run_page.h"
#include "query/analysis/score.h"
#include "query/report/site.h"

namespace kerneldb::query::report {

View OverviewView(const Site& site);
View OperationView(const Site& site, const SiteOperation& operation);
View RunView(const Site& site, const RunPage& page, const std::string& manifest);
// `scores` are those of all campaigns.
View CampaignView(const Site& site, const std::string& campaign, std::span<const Score> scores);

}  // namespace kerneldb::query::report
