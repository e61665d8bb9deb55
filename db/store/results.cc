#include "db/store/results.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "db/model/facts.h"
#include "db/model/ranking.h"
#include "db/store/internal/conditions.h"
#include "db/store/internal/connection.h"
#include "db/store/internal/run_rows.h"
#include "db/store/internal/seat_rows.h"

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

constexpr Ordering kStandingByRank = {
    "(SELECT run AS stands, comparison_group FROM standings WHERE standing) "
    "JOIN run_details WHERE run_row = stands AND group_row = comparison_group AND",
    kByRank.by};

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
         filter.labels.empty() && !filter.run && !filter.import_id && filter.group_rows.empty();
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
      "SELECT id FROM runs INDEXED BY runs_by_external_id WHERE external_id = ? "
      "ORDER BY observed_at DESC, id DESC LIMIT 1",
      FindExternalId(db, name));
  if (newest) return {*newest};
  const std::string hex = HexPrefix(name);
  if (hex.empty()) return {};
  return db.All<RowId>(
      "SELECT id FROM (SELECT id, observed_at FROM runs "
      "  WHERE 'sha256:' || lower(hex(digest)) BETWEEN ? AND ? LIMIT ?) "
      "ORDER BY observed_at DESC, id DESC",
      "sha256:" + hex, "sha256:" + hex + 'g', most);
}

// A workload with settings has its scalars in its label, in words, and `precision` is its dtype.
constexpr std::string_view kScalars = R"((
  SELECT coalesce(group_concat(name || ' = ' || iif(typeof(value) = 'real', printf('%g', value), value), ' · '), '')
  FROM workload_axes JOIN workloads ON id = workload
  WHERE workload = workload_row AND is_scalar AND name <> 'precision'
    AND NOT instr(metadata, '"settings":')))";

}  // namespace

Result ResultOfRow(const Database& database, int64_t run_row) {
  Result result;
  static const std::string kSelect = [&] {
    std::string columns;
    ForEachColumn(result, [&](const char* name, auto&) { columns.append(name).append(", "); });
    return fmt::format(
        "SELECT {} group_row, workload_row, entrant_row, import_id, trial, source_native, "
        "observed_ms, {} FROM run_details LEFT JOIN seats ON seats.run = run_row WHERE run_row = ?",
        columns, kScalars);
  }();
  Connection& db = database.connection();
  Query query = db.Select(kSelect, run_row);
  if (!query.Next()) throw Error("{}: a run's records are missing; the file is damaged", db.path());
  ForEachColumn(result, [&](const char*, auto& member) { query.Read(member); });
  query.Read(result.group_row, result.workload_row, result.entrant_row, result.import_id,
             result.trial, result.source_native, result.observed, result.scalars);
  result.run_row = run_row;
  if (result.sitting) result.seat = ReadSeat(db, run_row);
  return result;
}

std::optional<Result> ResultOfDigest(const Database& database, const Digest& digest) {
  const std::optional<RowId> row = FindRunRow(database.connection(), digest);
  return row ? std::optional(ResultOfRow(database, *row)) : std::nullopt;
}

void ForEachResult(const Database& database, Listing listing, const Filter& filter,
                   const std::function<void(const Result&)>& take) {
  Connection& db = database.connection();
  Conditions conditions(db, filter);
  Ordering order = IsWorthWalking(filter) ? kWalkNewestFirst : kNewestFirst;
  if (listing == Listing::kRanked) {
    conditions.Add("rank >= 1");
    order = kByRank;
  } else if (listing == Listing::kStanding) {
    order = kStandingByRank;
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

std::vector<Digest> SelectDigests(const Database& database, const Filter& filter) {
  const Conditions conditions(database.connection(), filter);
  Query query(database.connection(),
              fmt::format("SELECT run_digest FROM {} {} ORDER BY {} LIMIT ?", kNewestFirst.from,
                          conditions.sql(), kNewestFirst.by));
  conditions.BindTo(query);
  query.Bind(filter.limit.value_or(-1));
  std::vector<Digest> digests;
  while (query.Next()) digests.push_back(Digest::Parse(query.Get<std::string>()).value());
  return digests;
}

std::optional<std::string> LabelOfRun(const Database& database, int64_t run_row,
                                      const std::string& name) {
  return database.connection().One<std::string>(
      "SELECT l.value FROM runs AS r JOIN labels AS l USING (provenance) WHERE r.id = ? AND l.name "
      "= ?",
      run_row, name);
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

std::optional<Result> LeaderOf(const Database& database, const Result& member) {
  const bool higher = BetterFor(member.unit.value_or("")) == Better::kHigher;
  const std::optional<RowId> row = database.connection().One<RowId>(
      "SELECT r.id FROM standings AS s JOIN runs AS r ON r.id = s.run "
      "WHERE s.comparison_group = ? AND s.rank = 1 ORDER BY ? * value, digest LIMIT 1",
      member.group_row, higher ? -1 : 1);
  if (row == member.run_row) return member;
  return row ? std::optional(ResultOfRow(database, *row)) : std::nullopt;
}

std::optional<Result> LeaderOf(const Database& database, const Batch& batch) {
  const RunSpec& spec = batch.runs.at(0).spec;
  const std::optional<RowId> row = database.connection().One<RowId>(
      "SELECT s.run FROM workloads w, protocols p, environments e "
      "JOIN comparison_groups g ON g.workload = w.id AND g.protocol = p.id AND g.environment = "
      "e.id "
      "JOIN standings s ON s.comparison_group = g.id "
      "WHERE w.digest = ? AND p.digest = ? AND e.digest = ? AND s.rank = 1",
      spec.workload, spec.protocol, spec.environment);
  return row ? LeaderOf(database, ResultOfRow(database, *row)) : std::nullopt;
}

bool HasEarlierRun(const Database& database, const Batch& batch, bool with_baseline) {
  const Run& run = batch.runs.at(0);
  const EnvironmentFacts machine = ReadEnvironment(batch.environments.at(0));
  return database.connection()
      .Select(
          "SELECT 1 FROM workloads w, protocols p, implementations i "
          "JOIN comparison_groups g ON g.workload = w.id AND g.protocol = p.id "
          "JOIN environments e ON e.id = g.environment "
          "JOIN runs r ON r.comparison_group = g.id AND r.entrant = i.entrant "
          "WHERE w.digest = ? AND p.digest = ? AND i.digest = ? AND r.implementation = i.id "
          "AND e.hardware = ? AND e.host IS ? AND e.threads IS ? AND r.trial <= ? "
          "AND (NOT ? OR r.provenance IN (SELECT id FROM provenances WHERE campaign = ?)) "
          "AND NOT EXISTS (SELECT 1 FROM retracted_runs WHERE run = r.id) "
          "AND (NOT ? OR EXISTS (SELECT 1 FROM seats WHERE run = r.id AND against IS NOT NULL))",
          run.spec.workload, run.spec.protocol, run.spec.implementation, machine.hardware,
          machine.host, machine.threads, run.trial, run.provenance.campaign.has_value(),
          run.provenance.campaign, with_baseline)
      .Next();
}

int64_t SampleNumberFor(const Database& database, const Batch& batch, const std::string& entrant) {
  Query query = database.connection().Select(
      "SELECT coalesce(max(r.sample) FILTER (WHERE e.name = ?), max(r.sample) + 1, 0) "
      "FROM operations o CROSS JOIN workloads w ON w.operation = o.id "
      "CROSS JOIN comparison_groups g ON g.workload = w.id "
      "CROSS JOIN runs r ON r.comparison_group = g.id JOIN entrants e ON e.id = r.entrant "
      "JOIN provenances p ON p.id = r.provenance "
      "WHERE o.digest = ? AND p.campaign = ? AND NOT r.trial "
      "AND NOT EXISTS (SELECT 1 FROM retracted_runs WHERE run = r.id)",
      entrant, batch.operations.at(0).digest, batch.runs.at(0).provenance.campaign);
  int64_t sample = 0;
  if (query.Next()) query.Read(sample);
  return sample;
}

}  // namespace kerneldb::store
