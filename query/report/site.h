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
#include "query/answers/matrix.h"
#include "query/answers/records.h"
#include "query/answers/workload_names.h"
#include "query/report/view.h"

namespace kerneldb::query::report {

using Runs = std::vector<const store::Result*>;

struct SiteOperation {
  Runs runs;  // Newest first.
  // The standing runs of each comparison group, best first, and then its failures.
  std::vector<Runs> leaderboards;
  std::vector<const store::Series*> series;

  std::vector<const RecordRun*> records;

  // Many workloads are shown as a heat map. The leaderboards that none has are shown one by one.
  std::vector<Matrix> matrices;
  std::vector<const Matrix*> heat_maps;
  std::vector<const Runs*> unmapped;

  WorkloadNames names;
  std::map<int64_t, size_t> entrant_places;  // By their rows. The best are first.
  // Parts of its entrants' names that only repeat its own, and names that two projects use.
  std::set<std::string> needless_parts;
  std::set<std::string> shared_names;

  const store::Result& any() const { return *runs.front(); }
  // Returns all that tells the run's workload from the others, and perhaps its machine.
  std::string PlaceOf(const store::Result& run, bool with_machine) const;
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

  const std::vector<RecordRun>& records() const { return records_; }
  const SiteOperation& OperationOf(const store::Result& run) const;

  // Returns the name of the run's entrant, without that of its operation: "submission 7" for
  // "sort · submission 7". Its project is added where the name alone would say too little.
  std::string NameOf(const store::Result& run) const;

  // Returns "commit 5d1c0a7e42b9", by the run's record or its label, or else "".
  std::string CommitOf(const store::Observation& run) const;

  // Paths from the site's root. A run that the filter left out has none.
  std::string RunPath(const std::string& run_id) const;
  static std::string SourcePath(const SourceFile& file);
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
  std::vector<RecordRun> records_;
  std::vector<SiteOperation> operations_;
  std::map<std::string, size_t> operation_places_;  // By digest.
  std::map<std::string, Runs> campaigns_;
  std::unordered_set<std::string_view> run_ids_;
};

}  // namespace kerneldb::query::report
