#include "db/store/series.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "db/store/internal/conditions.h"
#include "db/store/internal/connection.h"
#include "db/store/internal/seat_rows.h"
#include "db/store/results.h"

namespace kerneldb::store {
namespace {

using TakeObservation = std::function<void(RowId group, RowId entrant, Observation)>;

SeriesKey KeyOfPlace(Connection& db, RowId group, RowId entrant) {
  Query query = db.Select(
      "SELECT g.workload, g.protocol, e.hardware, e.host, e.threads FROM comparison_groups AS g "
      "JOIN environments AS e ON e.id = g.environment WHERE g.id = ?",
      group);
  SeriesKey key{.entrant_row = entrant};
  if (query.Next()) {
    query.Read(key.workload_row, key.protocol_row, key.machine.hardware, key.machine.host,
               key.machine.threads);
  }
  return key;
}

// The machine's environments give the groups, and each group and the entrant one range of
// runs_by_entry.
void RestrictToSeries(Conditions& conditions, const SeriesKey& key) {
  const auto& [hardware, host, threads] = key.machine;
  conditions.Add(
      "entrant_row = ? AND group_row IN ("
      "  SELECT g.id FROM environments AS e CROSS JOIN comparison_groups AS g "
      "  WHERE e.hardware = ? AND e.host IS ? AND e.threads IS ? "
      "    AND g.workload = ? AND g.protocol = ? AND g.environment = e.id)",
      {key.entrant_row, hardware, host ? Value(*host) : Value(),
       threads ? Value(*threads) : Value(), key.workload_row, key.protocol_row});
}

// The filter, with its labels and import taken as those of an import that repeated the run.
Conditions RepeatConditions(Connection& db, Filter filter) {
  const auto labels = std::exchange(filter.labels, {});
  const auto import = std::exchange(filter.import_id, {});
  Conditions conditions(db, filter);
  for (const auto& [name, value] : labels) {
    conditions.Add(
        "run_row IN (SELECT run FROM labels JOIN repeats USING (provenance) "
        "WHERE name = ? AND value = ?)",
        {name, value});
  }
  if (import) {
    conditions.Add(
        "run_row IN (SELECT run FROM provenances JOIN repeats ON provenance = id WHERE import = ?)",
        {*import});
  }
  return conditions;
}

// `ending` follows the WHERE clause.
void ReadObservations(Connection& db, const Conditions& conditions, std::string_view ending,
                      const TakeObservation& take) {
  Query query(db, fmt::format("SELECT group_row, entrant_row, run_row, run_digest, status, "
                              "  observed_ms, metric, statistic, unit, value, revision, "
                              "  git_commit, ci_low, ci_high FROM run_details WHERE {} {}",
                              conditions.sql(), ending));
  conditions.BindTo(query);
  while (query.Next()) {
    RowId group = 0;
    RowId entrant = 0;
    Observation run;
    query.Read(group, entrant, run.run_row);
    run.digest = Digest::Parse(query.Get<std::string>()).value();
    run.status = ParseStatus(query.Get<std::string>()).value();
    query.Read(run.observed, run.metric.name, run.metric.statistic, run.metric.unit, run.value,
               run.revision, run.git_commit);
    if (const auto low = query.Get<std::optional<double>>()) {
      run.interval = {*low, query.Get<double>()};
    }
    take(group, entrant, std::move(run));
  }
}

void PutInOrder(Observations& runs, std::optional<int64_t> limit) {
  std::ranges::sort(runs, {}, [](const Observation& run) {
    return std::tie(run.observed, run.run_row, run.repeated);
  });
  runs.erase(std::ranges::unique(runs, {}, &Observation::run_row).begin(), runs.end());
  if (limit && *limit < std::ssize(runs)) runs.erase(runs.begin(), runs.end() - *limit);
}

auto OrderOf(const Series& series) {
  const Result& r = series.newest;
  return std::tuple(!r.level, NaturalKey(r.problem.value_or("")), r.operation,
                    NaturalKey(r.workload), r.hardware, r.host, r.implementation);
}

}  // namespace

std::vector<Series> SelectSeries(const Database& database, const Filter& filter, Trials trials,
                                 const std::optional<SeriesKey>& only) {
  Connection& db = database.connection();
  std::map<SeriesKey, Observations> by_key;
  std::map<std::pair<RowId, RowId>, Observations*> by_place;
  const auto read = [&](Conditions conditions, bool repeated) {
    conditions.Add(trials == Trials::kInclude ? "NOT retracted" : "NOT retracted AND NOT trial");
    if (only) RestrictToSeries(conditions, *only);
    ReadObservations(db, conditions, "", [&](RowId group, RowId entrant, Observation run) {
      Observations*& runs = by_place[{group, entrant}];
      if (runs == nullptr) runs = &by_key[KeyOfPlace(db, group, entrant)];
      runs->emplace_back(std::move(run)).repeated = repeated;
    });
  };
  read(Conditions(db, filter), false);
  if (filter.import_id || !filter.labels.empty()) read(RepeatConditions(db, filter), true);

  std::vector<Series> all;
  for (auto& [key, runs] : by_key) {
    PutInOrder(runs, filter.limit);
    if (runs.empty()) continue;
    Result newest = ResultOfRow(database, runs.back().run_row);
    all.push_back({key, std::move(newest), std::move(runs)});
  }
  SortBy(all, OrderOf);
  return all;
}

Series SeriesOfOne(const Database& database, const Result& run) {
  return {
      KeyOfPlace(database.connection(), run.group_row, run.entrant_row), run, {ObservationOf(run)}};
}

Observation ObservationOf(const Result& run) {
  Observation point{
      .run_row = run.run_row,
      .digest = run.digest(),
      .observed = run.observed,
      .status = ParseStatus(run.status).value(),
      .metric = {run.metric.value_or(""), run.statistic.value_or(""), run.unit.value_or("")},
      .value = run.value,
      .revision = run.revision,
      .git_commit = run.git_commit};
  if (run.ci_low && run.ci_high) point.interval = {*run.ci_low, *run.ci_high};
  return point;
}

std::optional<Seat> SeatOf(const Database& database, const Observation& run) {
  return ReadSeat(database.connection(), run.run_row);
}

Observations SelectPast(const Database& database, const SeriesKey& key, const Observation& run,
                        Earlier earlier, int64_t limit) {
  Connection& db = database.connection();
  Conditions conditions(db, {});
  conditions.Add("NOT retracted AND NOT trial");
  RestrictToSeries(conditions, key);
  if (earlier == Earlier::kStored) conditions.Add("+run_row < ?", {run.run_row});
  if (earlier == Earlier::kObserved) {
    conditions.Add("(observed_ms, run_row) < (?, ?)",
                   {run.observed.time_since_epoch().count(), run.run_row});
  }
  Observations past;
  ReadObservations(db, conditions,
                   fmt::format("ORDER BY observed_ms DESC, run_row DESC LIMIT {}", limit),
                   [&](RowId, RowId, Observation each) { past.push_back(std::move(each)); });
  std::ranges::reverse(past);
  return past;
}

}  // namespace kerneldb::store
