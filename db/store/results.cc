#include "db/store/results.h"

#include "db/model/comparison.h"
#include "db/model/error.h"
#include "db/model/text.h"
#include "db/store/conditions.h"
#include "db/store/connection.h"

namespace kerneldb::store {
namespace {

// The rest of a query for runs, around its conditions.
struct Ordering {
  std::string_view from;
  std::string_view by;
};

constexpr Ordering kNewestFirst = {"run_details WHERE", "observed_ms DESC, run_row DESC"};
constexpr Ordering kOldestFirst = {"run_details WHERE", "observed_ms, group_row, entrant_row"};
constexpr Ordering kByRank = {
    "run_details WHERE",
    "level IS NULL, level, length(problem), problem, operation, hardware, host, length(workload), "
    "workload, comparison_key, rank, latency_ms, value DESC, implementation"};

// For the first few of many runs. SQLite would sort them all, so these make it walk an index.
constexpr Ordering kWalkNewestFirst = {
    "(SELECT id AS walked, observed_at AS time FROM runs INDEXED BY runs_by_time) "
    "CROSS JOIN run_details WHERE run_row = walked AND",
    "time DESC, walked DESC"};
constexpr Ordering kWalkStale = {
    "(SELECT run AS walked, observed_at AS time, comparison_group, entrant "
    " FROM standings INDEXED BY standings_by_time "
    " WHERE rank IS NOT NULL AND observed_at < (SELECT since FROM recent)) "
    "CROSS JOIN run_details WHERE run_row = walked AND",
    "time, comparison_group, entrant"};

bool IsWorthWalking(const Filter& filter) {
  return filter.limit && filter.operations.empty() && filter.campaigns.empty() &&
         filter.labels.empty() && !filter.run && !filter.import_id && !filter.group_row;
}

// A digest's leading hex digits, as a page or `cite` gives them; empty if `name` is not that.
std::string HexPrefix(std::string_view name) {
  if (name.starts_with("urn:")) name.remove_prefix(4);
  if (name.starts_with("sha256:")) name.remove_prefix(7);
  if (name.ends_with("…")) name.remove_suffix(std::string_view("…").size());
  const std::string hex = Lower(name);
  return hex.find_first_not_of("0123456789abcdef") == std::string::npos ? hex : "";
}

// The runs that `name` may mean, newest first.
std::vector<RowId> RowsNamed(Connection& db, const std::string& name, int64_t most) {
  const auto newest = db.One<RowId>(
      "SELECT r.id FROM names AS n CROSS JOIN runs AS r INDEXED BY runs_by_external_id "
      "WHERE n.text = ? AND r.external_id = n.id ORDER BY observed_at DESC, r.id DESC LIMIT 1",
      name);
  if (newest) return {*newest};
  const std::string hex = HexPrefix(name);
  if (hex.empty()) return {};
  return db.All<RowId>(
      "SELECT id FROM (SELECT id, observed_at FROM runs "
      "  WHERE 'sha256:' || lower(hex(digest)) BETWEEN ? AND ? LIMIT ?) "
      "ORDER BY observed_at DESC, id DESC",
      "sha256:" + hex, "sha256:" + hex + 'g', most);
}

}  // namespace

Result ResultOfRow(const Database& database, int64_t run_row) {
  Result result;
  static const std::string kSelect = [&] {
    std::string columns;
    ForEachColumn(result, [&](const char* name, auto&) { columns.append(name).append(", "); });
    return fmt::format(
        "SELECT {} group_row, workload_row, entrant_row, import_id, trial, source_native, "
        "observed_ms FROM run_details WHERE run_row = ?",
        columns);
  }();
  Connection& db = database.connection();
  Query query = db.Select(kSelect, run_row);
  if (!query.Next()) throw Error("{}: a run's records are missing; the file is damaged", db.path());
  ForEachColumn(result, [&](const char*, auto& member) { query.Read(member); });
  query.Read(result.group_row, result.workload_row, result.entrant_row, result.import_id,
             result.trial, result.source_native, result.observed);
  return result;
}

void ForEachResult(const Database& database, Listing listing, const Filter& filter,
                   const std::function<void(const Result&)>& take) {
  Connection& db = database.connection();
  Conditions conditions(db, filter);
  Ordering order = IsWorthWalking(filter) ? kWalkNewestFirst : kNewestFirst;
  if (listing == Listing::kRanked) {
    conditions.Add("rank >= 1");
    order = kByRank;
  } else if (listing == Listing::kStale) {
    conditions.Add("rank >= 1 AND stale AND NOT superseded");
    order = IsWorthWalking(filter) ? kWalkStale : kOldestFirst;
  }
  // Choosing the rows first keeps the wide ones, and their subqueries, out of the sort.
  Query rows(db, fmt::format("SELECT run_row FROM {} {} ORDER BY {} LIMIT ?", order.from,
                             conditions.sql(), order.by));
  conditions.BindTo(rows);
  rows.Bind(filter.limit.value_or(-1));
  while (rows.Next()) take(ResultOfRow(database, rows.Get<RowId>()));
}

std::vector<Result> SelectResults(const Database& database, Listing listing, const Filter& filter) {
  std::vector<Result> results;
  ForEachResult(database, listing, filter, [&](const Result& r) { results.push_back(r); });
  return results;
}

Result FindRun(const Database& database, std::string_view name) {
  constexpr int64_t kMostCandidates = 10;
  Connection& db = database.connection();
  const std::vector<RowId> found = RowsNamed(db, std::string(name), kMostCandidates + 1);
  if (found.size() == 1) return ResultOfRow(database, found.front());
  if (found.empty()) {
    throw Error("{}: no run '{}'; give a run_id from `kerneldb list`, a digest or an external id",
                db.path(), name);
  }
  std::string candidates;
  for (int64_t listed = 0; const RowId row : found) {
    const Result r = ResultOfRow(database, row);
    candidates += ++listed > kMostCandidates
                      ? "\n  and more"
                      : fmt::format("\n  {}  {} · {} · {}", r.run_id, r.operation, r.implementation,
                                    r.hardware);
  }
  throw Error("'{}' is ambiguous; give more digits of one of these runs:{}", name, candidates);
}

std::optional<double> LeadingValue(const Database& database, const Result& member) {
  const bool higher = BetterFor(member.unit.value_or("")) == Better::kHigher;
  return database.connection().One<double>(
      "SELECT CASE WHEN ? THEN max(value) ELSE min(value) END FROM standings AS s "
      "JOIN runs AS r ON r.id = s.run WHERE s.comparison_group = ? AND s.rank = 1",
      higher, member.group_row);
}

}  // namespace kerneldb::store
