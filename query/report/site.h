// What a report is about, and where its pages lie.
//
// A Site reads the runs that pass the filter once, and sorts them by operation and campaign. Every
// pointer here is into the Site, and lasts as long as it does.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "db/store/series.h"
#include "query/report/view.h"

namespace kerneldb::query::report {

using Runs = std::vector<const store::Result*>;

struct SiteOperation {
  Runs runs;  // Newest first.
  // The standing runs of each comparison group, best first, and then its failures.
  std::vector<Runs> leaderboards;
  std::vector<const store::Series*> series;

  std::set<std::string> varying_sizes;  // Those that its workloads give different values.
  std::vector<int64_t> entrant_rows;    // Ascending.

  const store::Result& any() const { return *runs.front(); }
  // All that tells the run's workload from the others: "batch_size = 4".
  std::string DistinctSizes(const store::Result& run) const;
};

class Site {
 public:
  Site(const store::Database& database, const Filter& filter, std::string title, Time today);
  Site(const Site&) = delete;

  const store::Database& database() const { return database_; }
  Time today() const { return today_; }
  const std::vector<store::Result>& runs() const { return runs_; }  // Newest first.
  const std::vector<store::Series>& series() const { return series_; }
  const std::vector<SiteOperation>& operations() const { return operations_; }
  const std::map<std::string, Runs>& campaigns() const { return campaigns_; }

  // Paths from the site's root. A run that the filter left out has none.
  std::string RunPath(const std::string& run_id) const;
  static std::string OperationPath(const store::Result& run);
  static std::string CampaignPath(const std::string& campaign);

  // Renders a whole page, for `path`.
  std::string Page(std::string_view template_name, std::string_view path, View view) const;

 private:
  const store::Database& database_;
  std::string title_;
  Time today_;
  std::vector<store::Result> runs_;
  std::vector<store::Series> series_;
  std::vector<SiteOperation> operations_;
  std::map<std::string, Runs> campaigns_;
  std::unordered_set<std::string_view> run_ids_;
};

}  // namespace kerneldb::query::report
