#include "db/store/standings.h"

#include <algorithm>

#include "db/model/ranking.h"

namespace kerneldb::store {
namespace {

void FindNewestRun(Connection& db, Place place) {
  db.Execute("DELETE FROM standings WHERE comparison_group = ? AND entrant = ?", place.group,
             place.entrant);
  db.Execute(
      "INSERT INTO standings (comparison_group, entrant, run, observed_at, passed_at, standing) "
      "SELECT ?1, ?2, id, observed_at, ("
      "    SELECT observed_at FROM counted_runs "
      "    WHERE comparison_group = ?1 AND entrant = ?2 AND status = 'passed' "
      "    ORDER BY observed_at DESC LIMIT 1), 0 "
      "FROM counted_runs WHERE comparison_group = ?1 AND entrant = ?2 "
      "ORDER BY observed_at DESC, digest DESC LIMIT 1",
      place.group, place.entrant);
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
      "  r.status = 'passed', p.native_source IS NOT NULL, r.value, m.unit, ci_low_ns, ci_high_ns "
      "FROM comparison_groups AS g "
      "CROSS JOIN comparison_groups AS sibling USING (workload, protocol, environment) "
      "CROSS JOIN standings AS s ON s.comparison_group = sibling.id "
      "CROSS JOIN runs AS r ON r.id = s.run JOIN provenances AS p ON p.id = r.provenance "
      "LEFT JOIN metrics AS m ON m.id = sibling.metric WHERE g.id = ?",
      group);
  std::vector<Entry> entries;
  while (query.Next()) {
    Entry& entry = entries.emplace_back();
    query.Read(entry.group, entry.entrant, entry.standing, entry.rank, entry.observed_at,
               entry.digest, entry.passed, entry.source_native, entry.value);
    entry.better = BetterFor(query.Get<std::string>());
    if (const auto low = query.Get<std::optional<double>>()) {
      entry.interval = {*low, query.Get<double>()};
    }
  }
  return entries;
}

void RefreshStandings(Connection& db, std::vector<Place> touched) {
  std::ranges::sort(touched);
  touched.erase(std::ranges::unique(touched).begin(), touched.end());
  for (const Place place : touched) FindNewestRun(db, place);
  touched.erase(std::ranges::unique(touched, {}, &Place::group).begin(), touched.end());
  for (const Place place : touched) Rerank(db, place.group);
}

}  // namespace kerneldb::store
