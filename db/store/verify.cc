#include "db/store/verify.h"

#include <fmt/core.h>

#include "db/store/internal/record_rows.h"
#include "db/store/internal/row_checks.h"
#include "db/store/internal/run_rows.h"
#include "db/store/internal/standings.h"

namespace kerneldb::store {
namespace {

// Each entrant's newest run in each group, found without the `standings` table, where that table
// has something else; then that table's rows that should not be there.
constexpr std::string_view kMisplaced = R"(
  SELECT lower(hex(substr(r.digest, 1, 8)))
  FROM (
    SELECT comparison_group, entrant, max(observed_at) AS newest,
      max(CASE status WHEN 'passed' THEN observed_at END) AS passed_at
    FROM counted_runs GROUP BY comparison_group, entrant) AS place
  CROSS JOIN runs AS r ON r.id = (
    SELECT id FROM counted_runs
    WHERE comparison_group = place.comparison_group AND entrant = place.entrant
      AND observed_at = place.newest
    ORDER BY digest DESC LIMIT 1)
  WHERE NOT EXISTS (
    SELECT 1 FROM standings AS s
    WHERE s.comparison_group = place.comparison_group AND s.entrant = place.entrant
      AND s.run = r.id AND s.observed_at = place.newest AND s.passed_at IS place.passed_at)
  UNION
  SELECT lower(hex(substr(r.digest, 1, 8))) FROM standings AS s JOIN runs AS r ON r.id = s.run
  WHERE NOT EXISTS (
    SELECT 1 FROM counted_runs WHERE comparison_group = s.comparison_group AND entrant = s.entrant)
)";

std::string RankText(const Entry& entry) {
  if (entry.rank) return fmt::format("rank {}", *entry.rank);
  return entry.standing ? "no rank" : "no standing";
}

class Verifier {
 public:
  Verifier(Connection& db, const std::function<void(const Disagreement&)>& report)
      : db_(db), report_(report) {}

  // Whether the tables can be read at all.
  bool CheckFile() {
    bool readable = true;
    for (Query query = db_.Select("PRAGMA main.integrity_check"); query.Next();) {
      if (const auto line = query.Get<std::string>(); line != "ok") report_({"file", "", line});
    }
    const Database fresh = Database::Temporary();
    Query ours = fresh.connection().Select(
        "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY name");
    while (ours.Next()) {
      const auto type = ours.Get<std::string>();
      const auto name = ours.Get<std::string>();
      const auto sql = db_.One<std::string>("SELECT sql FROM sqlite_master WHERE name = ?", name);
      if (sql == ours.Get<std::string>()) continue;
      report_({"schema", name, fmt::format("this {} was {}", type, sql ? "redefined" : "dropped")});
      readable &= sql.has_value();
    }
    return readable;
  }

  void CheckReferences() {
    for (Query query = db_.Select("PRAGMA main.foreign_key_check"); query.Next();) {
      Disagreement found;
      query.Read(found.table, found.row);
      found.problem = "it refers to a missing row of " + query.Get<std::string>();
      report_(found);
    }
  }

  void CheckRecords() {
    CheckRows("projects", "slug", [&](RowId id) { return ProjectFaults(db_, id); });
    for (const Kind kind : kSharedKinds) {
      const std::string table(TableOf(kind));
      for (Query query = db_.Select(fmt::format("SELECT digest FROM {} ORDER BY id", table));
           query.Next();) {
        const auto digest = query.Get<Digest>();
        Report(table, digest.Short(), RecordFaults(db_, kind, digest));
        ++checked_.records;
      }
    }
    checked_.records +=
        CheckRows("artifacts", "digest", [&](RowId id) { return ArtifactFaults(db_, id); });
    checked_.records +=
        CheckRows("statements", "digest", [&](RowId id) { return StatementFaults(db_, id); });
    checked_.signatures += *db_.One<int64_t>("SELECT count(signature) FROM statements");
  }

  void CheckRuns(const std::function<void(double)>& progress) {
    const double last = db_.One<double>("SELECT max(id) FROM runs").value_or(1);
    checked_.runs = CheckRows("runs", "digest", [&](RowId id) {
      progress(static_cast<double>(id) / last);
      Run run;
      Faults faults = RunFaults(db_, id, run);
      for (const Signature& signature : run.signatures) {
        ++checked_.signatures;
        if (Holds(id, run, signature)) continue;
        faults.push_back(fmt::format("the signature by key {} does not hold",
                                     signature.key.Fingerprint().Short()));
      }
      return faults;
    });
  }

  void CheckRanks() {
    for (Query query = db_.Select(kMisplaced); query.Next();) {
      report_({"standings", query.Get<std::string>(),
               "the standings have another newest run, or date, for this run's entrant"});
    }
    checked_.groups = CheckRows("comparison_groups", "key", [&](RowId id) {
      const std::vector<Entry> stored = ReadEntries(db_, id);
      std::vector<Entry> due = stored;
      Rank(due);
      for (size_t i = 0; i < due.size(); ++i) {
        if (due[i].group != id || RankText(due[i]) == RankText(stored[i])) continue;
        report_(
            {"standings", due[i].digest.Short(),
             fmt::format("it has {}, but should have {}", RankText(stored[i]), RankText(due[i]))});
      }
      return GroupFaults(db_, id);
    });
  }

  const Checked& checked() const { return checked_; }

 private:
  // A record that cannot be read is reported as such, and supports no signature.
  bool Holds(RowId id, const Run& run, const Signature& signature) {
    try {
      return SignatureHolds(db_, id, run, signature);
    } catch (const std::exception&) {
      return false;
    }
  }

  // Returns how many rows there are. Each is named after its `column`.
  int64_t CheckRows(const std::string& table, std::string_view column,
                    const std::function<Faults(RowId)>& check) {
    int64_t rows = 0;
    Query query = db_.Select(fmt::format(
        "SELECT id, CASE typeof({0}) WHEN 'blob' THEN lower(hex(substr({0}, 1, 8))) ELSE {0} END "
        "FROM {1} ORDER BY id",
        column, table));
    for (; query.Next(); ++rows) {
      const Faults faults = check(query.Get<RowId>());
      Report(table, query.Get<std::string>(), faults);
    }
    return rows;
  }

  void Report(const std::string& table, const std::string& row, const Faults& faults) {
    for (const std::string& fault : faults) report_({table, row, fault});
  }

  Connection& db_;
  const std::function<void(const Disagreement&)>& report_;
  Checked checked_;
};

}  // namespace

Checked Verify(const Database& database, const std::function<void(const Disagreement&)>& report,
               const std::function<void(double)>& progress) {
  const Snapshot snapshot(database.connection());
  Verifier verifier(database.connection(), report);
  if (verifier.CheckFile()) {
    verifier.CheckReferences();
    verifier.CheckRecords();
    verifier.CheckRuns(progress);
    verifier.CheckRanks();
  }
  return verifier.checked();
}

}  // namespace kerneldb::store
