#include "db/store/internal/standings.h"

#include <algorithm>
#include <tuple>

#include "db/model/ranking.h"
#include "db/store/internal/seat_rows.h"

namespace kerneldb::store {
namespace {

void FindNewestRun(Connection& db, EntrantInGroup place) {
  // Ties in time are broken here, because SQLite would set up a sorter for each place.
  Query runs = db.Select(
      "SELECT observed_at, digest, id, status = 'passed' FROM counted_runs "
      "WHERE comparison_group = ? AND entrant = ? ORDER BY observed_at DESC",
      place.group, place.entrant);
  std::optional<std::tuple<Time, Digest, RowId>> newest;
  std::optional<Time> passed_at;
  while (runs.Next()) {
    std::tuple<Time, Digest, RowId> run;
    auto& [observed_at, digest, id] = run;
    runs.Read(observed_at, digest, id);
    if (passed_at && observed_at < std::get<Time>(*newest)) break;
    if (!newest || run > *newest) newest = run;
    if (!passed_at && runs.Get<bool>()) passed_at = observed_at;
  }
  if (!newest) {
    db.Execute("DELETE FROM standings WHERE comparison_group = ? AND entrant = ?", place.group,
               place.entrant);
    return;
  }
  // The rank is a guess, which Rerank corrects: an entrant that is new leads, and any other keeps
  // its place. That is often right, and then saves writing the row again.
  db.Execute(
      "INSERT INTO standings "
      "  (comparison_group, entrant, run, observed_at, passed_at, standing, rank) "
      "VALUES (?1, ?2, ?3, ?4, ?5, 1, 1) ON CONFLICT (comparison_group, entrant) "
      "DO UPDATE SET run = ?3, observed_at = ?4, passed_at = ?5",
      place.group, place.entrant, std::get<RowId>(*newest), std::get<Time>(*newest), passed_at);
}

void Rerank(Connection& db, RowId group) {
  const std::vector<Entry> before = ReadEntries(db, group);
  std::vector<Entry> after = before;
  Rank(after);
  for (size_t i = 0; i < after.size(); ++i) {
    const Entry& entry = after[i];
    if (entry.standing == before[i].standing && entry.rank == before[i].rank) continue;
    db.Execute(
        "UPDATE standings SET standing = ?, rank = ? WHERE comparison_group = ? AND entrant = ?",
        entry.standing, entry.rank, entry.group, entry.entrant);
  }
}

}  // namespace

std::vector<Entry> ReadEntries(Connection& db, RowId group) {
  Query query = db.Select(
      "SELECT s.comparison_group, s.entrant, s.standing, s.rank, r.observed_at, r.digest, "
      "  r.status = 'passed', p.native_source IS NOT NULL, r.value, m.unit, "
      "  seats.run, coalesce(ci_low_ns, minimum_ns / (1 + drift)), "
      "  coalesce(ci_high_ns, maximum_ns * (1 + drift)) "
      "FROM comparison_groups AS g "
      "CROSS JOIN comparison_groups AS sibling USING (workload, protocol, environment) "
      "CROSS JOIN standings AS s ON s.comparison_group = sibling.id "
      "CROSS JOIN runs AS r ON r.id = s.run JOIN provenances AS p ON p.id = r.provenance "
      "LEFT JOIN seats ON seats.run = r.id "
      "LEFT JOIN metrics AS m ON m.id = sibling.metric WHERE g.id = ?",
      group);
  std::vector<Entry> entries;
  while (query.Next()) {
    Entry& entry = entries.emplace_back();
    query.Read(entry.group, entry.entrant, entry.standing, entry.rank, entry.observed_at,
               entry.digest, entry.passed, entry.source_native, entry.value);
    entry.better = BetterFor(query.Get<std::string>());
    if (const auto seated = query.Get<std::optional<RowId>>()) entry.seat = ReadSeat(db, *seated);
    if (const auto low = query.Get<std::optional<double>>()) {
      entry.interval = {*low, query.Get<double>()};
    }
  }
  return entries;
}

void RefreshStandings(Connection& db, std::vector<EntrantInGroup> touched) {
  std::ranges::sort(touched);
  touched.erase(std::ranges::unique(touched).begin(), touched.end());
  for (const EntrantInGroup place : touched) FindNewestRun(db, place);
  touched.erase(std::ranges::unique(touched, {}, &EntrantInGroup::group).begin(), touched.end());
  for (const EntrantInGroup place : touched) Rerank(db, place.group);
}

}  // namespace kerneldb::store
