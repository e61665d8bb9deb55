#include "db/store/selection.h"

#include <fmt/core.h>

#include "db/model/facts.h"
#include "db/store/conditions.h"
#include "db/store/reader.h"
#include "db/store/record_rows.h"
#include "db/store/run_rows.h"
#include "db/store/statement_rows.h"

namespace kerneldb::store {
namespace {

// The choice is kept in temporary tables, which spill to disk, and go when the snapshot ends.
constexpr const char* kChoiceTables = R"(
  CREATE TEMP TABLE chosen (id INTEGER PRIMARY KEY);
  CREATE TEMP VIEW chosen_runs AS SELECT runs.* FROM chosen CROSS JOIN runs USING (id);
  CREATE TEMP VIEW chosen_implementations AS
  SELECT * FROM implementations WHERE id IN (SELECT implementation FROM chosen_runs);
  CREATE TEMP VIEW chosen_workloads AS
  SELECT * FROM workloads WHERE id IN (
    SELECT workload FROM comparison_groups WHERE id IN (SELECT comparison_group FROM chosen_runs)))";

// A reader's connection refuses even to write temporary tables.
void WithScratchWrites(Connection& db, const std::function<void()>& write) {
  const bool was_reading = db.One<bool>("PRAGMA query_only").value_or(false);
  db.ExecuteScript("PRAGMA query_only = OFF");
  write();
  if (was_reading) db.ExecuteScript("PRAGMA query_only = ON");
}

template <class Key>
void ForEachKey(const Database& database, std::string_view sql,
                const std::function<void(Key)>& take) {
  for (Query query = database.connection().Select(sql); query.Next();) take(query.Get<Key>());
}

}  // namespace

Selection::Selection(const Database& database, const Filter& filter, std::span<const Digest> runs)
    : database_(database), snapshot_(std::make_unique<Snapshot>(database.connection())) {
  Connection& db = database.connection();
  const auto choose = [&](const Filter& wanted) {
    const Conditions conditions(db, wanted);
    Query query(db, fmt::format("INSERT OR IGNORE INTO chosen SELECT run_row FROM run_details "
                                "WHERE {} ORDER BY {} LIMIT ?",
                                conditions.sql(),
                                wanted.limit ? "observed_ms DESC, run_row DESC" : "run_row"));
    conditions.BindTo(query);
    query.Bind(wanted.limit.value_or(-1));
    query.Next();
  };
  WithScratchWrites(db, [&] {
    db.ExecuteScript(kChoiceTables);
    if (runs.empty()) choose(filter);
    for (Filter one = filter; const Digest& run : runs) {
      one.run = run;
      choose(one);
    }
  });
}

Selection::~Selection() = default;

int64_t Selection::size() const {
  return database_.connection().One<int64_t>("SELECT count(*) FROM chosen").value();
}

int64_t Selection::KeepCounted() {
  Connection& db = database_.connection();
  const int64_t before = size();
  WithScratchWrites(db, [&] {
    db.Execute(
        "DELETE FROM chosen WHERE NOT EXISTS (SELECT 1 FROM counted_runs WHERE id = chosen.id)");
  });
  return before - size();
}

void Selection::ForEachSource(const Take<Source>& take) const {
  Query query = database_.connection().Select(
      "SELECT slug, title, license FROM sources WHERE id IN ("
      "  SELECT source FROM provenances WHERE id IN (SELECT provenance FROM chosen_runs)) "
      "ORDER BY slug");
  for (Source source; query.Next(); take(source)) {
    query.Read(source.slug, source.title, source.license);
  }
}

void Selection::ForEachProject(const Take<Record>& take) const {
  ForEachKey<RowId>(database_,
                    "SELECT id FROM projects WHERE id IN (SELECT project FROM entrants "
                    "  WHERE id IN (SELECT entrant FROM chosen_runs)) ORDER BY slug",
                    [&](RowId id) { take(ReadProject(database_.connection(), id)); });
}

void Selection::ForEachOperation(const Take<Record>& take) const {
  ForEachKey<Digest>(
      database_,
      "SELECT digest FROM operations WHERE id IN (SELECT operation FROM chosen_workloads "
      "  UNION SELECT operation FROM chosen_implementations) ORDER BY digest",
      [&](Digest digest) { take(LoadRecord(database_, Kind::kOperation, digest)); });
}

void Selection::ForEachWorkload(const Take<Record>& take) const {
  ForEachKey<Digest>(database_, "SELECT digest FROM chosen_workloads ORDER BY digest",
                     [&](Digest digest) { take(LoadRecord(database_, Kind::kWorkload, digest)); });
}

void Selection::ForEachImplementation(const Take<Implementation>& take) const {
  ForEachKey<Digest>(database_, "SELECT digest FROM chosen_implementations ORDER BY digest",
                     [&](Digest digest) { take(LoadImplementation(database_, digest)); });
}

void Selection::ForEachArtifact(const Take<Digest, std::string>& take) const {
  const auto take_if_stored = [&](const Digest& digest) {
    if (const auto content = LoadArtifact(database_, digest)) take(digest, *content);
  };
  ForEachOperation([&](const Record& operation) {
    if (const auto source = ReadOperation(operation).reference) take_if_stored(*source);
  });
  ForEachKey<Digest>(
      database_,
      "SELECT DISTINCT digest FROM chosen CROSS JOIN run_artifacts ON run = chosen.id "
      "ORDER BY digest",
      take_if_stored);
}

void Selection::ForEachRun(const Take<Digest, Run>& take) const {
  Connection& db = database_.connection();
  for (Query query = db.Select("SELECT id, digest FROM chosen_runs ORDER BY observed_at, digest");
       query.Next();) {
    const Run run = ReadRun(db, query.Get<RowId>());
    take(query.Get<Digest>(), run);
  }
}

void Selection::ForEachStatement(const Take<Statement>& take) const {
  ForEachKey<RowId>(database_,
                    "SELECT id FROM statements WHERE run IN chosen ORDER BY created_at, digest",
                    [&](RowId id) { take(ReadStatement(database_.connection(), id)); });
}

}  // namespace kerneldb::store
