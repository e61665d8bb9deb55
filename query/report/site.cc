#include "query/report/site.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/containers.h"
#include "base/text.h"
#include "db/store/results.h"
#include "query/answers/history.h"
#include "query/answers/standing.h"
#include "query/answers/wording.h"

namespace kerneldb::query::report {
namespace {

// Readable, and with enough of a digest to keep apart names that differ only in punctuation.
std::string PageName(std::string_view folder, std::string_view name, const Digest& digest) {
  return fmt::format("{}/{}-{}.html", folder, Slug(name).substr(0, 80), digest.Hex().substr(0, 10));
}

std::vector<Runs> LeaderboardsOf(const Runs& runs) {
  std::map<std::tuple<std::string, std::string, int64_t>, Runs> by_place;
  for (const store::Result* r : runs) {
    by_place[{r->environment_digest, r->protocol_digest, r->workload_row}].push_back(r);
  }
  std::vector<Runs> leaderboards;
  for (auto& [place, members] : by_place) {
    SortBy(members, [](const store::Result* r) {
      return std::tuple(!r->rank, r->rank ? r->group_row : 0, r->rank, r->latency_ms,
                        -r->value.value_or(0), r->implementation);
    });
    leaderboards.emplace_back();
    for (const store::Result* r : members) {
      // Another metric is another group, and so another leaderboard. Failures join the last.
      if (r->rank && !leaderboards.back().empty() &&
          leaderboards.back()[0]->group_row != r->group_row) {
        leaderboards.emplace_back();
      }
      leaderboards.back().push_back(r);
    }
  }
  SortBy(leaderboards, [](const Runs& leaderboard) { return ReadingOrder(*leaderboard.front()); });
  return leaderboards;
}

void ChooseHeatMaps(SiteOperation& operation) {
  constexpr size_t kFewestForHeatMap = 4;
  std::set<std::pair<Venue, int64_t>> mapped;
  for (const Matrix& matrix : operation.matrices) {
    for (const Matrix::Entrant& entrant : matrix.entrants) {
      operation.entrant_places.try_emplace(entrant.any->entrant_row,
                                           operation.entrant_places.size());
    }
    if (matrix.rows.size() < kFewestForHeatMap) continue;
    operation.heat_maps.push_back(&matrix);
    for (const Matrix::Row& row : matrix.rows) {
      mapped.emplace(Venue::Of(*row.best), row.best->workload_row);
    }
  }
  for (const Runs& leaderboard : operation.leaderboards) {
    const store::Result& first = *leaderboard.front();
    if (!mapped.contains({Venue::Of(first), first.workload_row})) {
      operation.unmapped.push_back(&leaderboard);
    }
  }
}

void StudyEntrantNames(SiteOperation& operation) {
  std::map<std::string, std::set<int64_t>> by_name;
  for (const store::Result* run : operation.runs) {
    by_name[run->implementation].insert(run->entrant_row);
  }
  std::map<std::string, size_t> uses;
  for (const auto& [name, entrants] : by_name) {
    if (entrants.size() > 1) operation.shared_names.insert(name);
    for (const std::string& part : FactsIn(name)) ++uses[part];
  }
  // A source may know the operation by another name, which all its entrants then repeat.
  for (const auto& [part, count] : uses) {
    const bool is_of_all = count == by_name.size() && by_name.size() > 2;
    if (is_of_all || Fold(part) == Fold(operation.any().operation)) {
      operation.needless_parts.insert(part);
    }
  }
}

void Arrange(SiteOperation& operation) {
  Runs standing = operation.runs;
  std::erase_if(standing, [](const store::Result* run) { return !run->standing; });
  operation.leaderboards = LeaderboardsOf(standing);
  operation.matrices = Tabulate(standing);
  ChooseHeatMaps(operation);
  StudyEntrantNames(operation);
  for (const store::Result* run : operation.runs) {
    operation.names.Add(*run);
    operation.entrant_places.try_emplace(run->entrant_row, operation.entrant_places.size());
  }
}

}  // namespace

std::string SiteOperation::PlaceOf(const store::Result& run, bool with_machine) const {
  std::vector<std::string> parts = {names.Of(run.workload_row, WorkloadNames::kDistinct),
                                    with_machine ? MachineOf(run) : ""};
  std::erase(parts, "");
  return Join(parts, kFactSeparator);
}

Site::Site(const store::Database& database, const Filter& filter, std::string title, Time today)
    : database_(database),
      title_(std::move(title)),
      today_(today),
      runs_(store::SelectResults(database, store::Listing::kAll, filter)),
      series_(store::SelectSeries(database, filter, store::Trials::kLeaveOut)),
      records_(FindRecords(database, filter)) {
  for (const store::Result& run : runs_) run_ids_.insert(run.run_id);
  std::erase_if(series_,
                [&](const store::Series& s) { return !run_ids_.contains(s.newest.run_id); });

  std::erase_if(records_,
                [&](const RecordRun& record) { return !run_ids_.contains(record.run.run_id); });

  const auto operation_of = [&](const store::Result& run) -> SiteOperation& {
    const auto [place, is_new] =
        operation_places_.try_emplace(run.operation_digest, operations_.size());
    return is_new ? operations_.emplace_back() : operations_[place->second];
  };
  // The series come first, because they are in the order of their operations.
  for (const store::Series& series : series_) operation_of(series.newest).series.push_back(&series);
  for (const store::Result& run : runs_) {
    operation_of(run).runs.push_back(&run);
    if (run.campaign) campaigns_[*run.campaign].push_back(&run);
  }
  for (const RecordRun& record : records_) operation_of(record.run).records.push_back(&record);
  for (SiteOperation& operation : operations_) Arrange(operation);
}

const SiteOperation& Site::OperationOf(const store::Result& run) const {
  return operations_[operation_places_.at(run.operation_digest)];
}

std::string Site::NameOf(const store::Result& run) const {
  const SiteOperation& operation = OperationOf(run);
  std::vector<std::string> parts = FactsIn(run.implementation);
  const size_t dropped = std::erase_if(
      parts, [&](const std::string& part) { return operation.needless_parts.contains(part); });
  if (parts.empty()) return run.implementation;
  const bool says_too_little =
      (dropped > 0 && run.source_native) || operation.shared_names.contains(run.implementation);
  if (says_too_little && run.implementation.find(run.project) == std::string::npos) {
    parts.insert(parts.begin(), run.project);
  }
  return Join(parts, kFactSeparator);
}

std::string Site::CommitOf(const store::Observation& run) const {
  const std::optional<std::string> commit = query::CommitOf(database_, run);
  return commit ? "commit " + *commit : "";
}

std::string Site::SourcePath(const SourceFile& file) {
  return fmt::format("sources/{}.txt", Digest::Of(file.content).Short());
}

std::string Site::RunPath(const std::string& run_id) const {
  return run_ids_.contains(run_id) ? fmt::format("runs/{}.html", run_id) : "";
}

std::string Site::OperationPath(const store::Result& run) {
  return PageName("operations", run.operation, Digest::Parse(run.operation_digest).value());
}

std::string Site::CampaignPath(const std::string& campaign) {
  return PageName("campaigns", campaign, Digest::Of(campaign));
}

std::string Site::Page(std::string_view template_name, std::string_view path, View view) const {
  view.emplace_back("site", title_);
  view.emplace_back("root", path.find('/') == std::string_view::npos ? "" : "../");
  view.emplace_back("today", FormatDate(today_));
  view.emplace_back("has_campaigns", !campaigns_.empty());
  return Render(template_name, view);
}

}  // namespace kerneldb::query::report
