#include "db/store/records.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "db/model/facts.h"
#include "db/store/internal/conditions.h"
#include "db/store/internal/connection.h"
#include "db/store/internal/record_rows.h"
#include "db/store/internal/row_checks.h"
#include "db/store/internal/run_rows.h"

namespace kerneldb::store {

Run LoadRun(const Database& database, const Digest& digest) {
  Connection& db = database.connection();
  const auto row = FindRunRow(db, digest);
  if (!row) throw Error("{}: no run {}", db.path(), digest.Text());
  return ReadRun(db, *row);
}

FullRun LoadFullRun(const Database& database, const Digest& digest) {
  FullRun full{LoadRun(database, digest)};
  const RunSpec& spec = full.run.spec;
  full.workload = LoadRecord(database, Kind::kWorkload, spec.workload);
  full.operation = LoadRecord(database, Kind::kOperation, ReadWorkload(full.workload).operation);
  full.implementation = LoadImplementation(database, spec.implementation);
  full.protocol = LoadRecord(database, Kind::kProtocol, spec.protocol);
  full.environment = LoadRecord(database, Kind::kEnvironment, spec.environment);
  return full;
}

Record LoadRecord(const Database& database, Kind kind, const Digest& digest) {
  return ReadRecord(database.connection(), kind, digest);
}

Implementation LoadImplementation(const Database& database, const Digest& digest) {
  Connection& db = database.connection();
  return {ReadRecord(db, Kind::kImplementation, digest), ReadProjectOf(db, digest),
          ReadFilesOf(db, digest)};
}

Entrant LoadEntrant(const Database& database, const Digest& implementation) {
  return ReadEntrantOf(database.connection(), implementation);
}

std::optional<std::string> LoadArtifact(const Database& database, const Digest& digest) {
  return database.connection().One<std::string>("SELECT content FROM artifacts WHERE digest = ?",
                                                digest);
}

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
  for (const std::string& label : database_.connection().All<std::string>(
           "SELECT DISTINCT value FROM labels WHERE name GLOB ? || '*' "
           "AND provenance IN (SELECT provenance FROM chosen_runs) ORDER BY value",
           kArtifactLabelPrefix)) {
    if (const auto digest = Digest::Parse(label)) take_if_stored(*digest);
  }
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

namespace {

class ContentReader {
 public:
  ContentReader(const Database& database, const std::function<void(Batch, double)>& take)
      : database_(database), db_(database.connection()), take_(take) {}

  void ReadAll() {
    // A broken page could otherwise hide rows without an error.
    if (const auto verdict = db_.One<std::string>("PRAGMA main.quick_check(1)"); verdict != "ok") {
      Refuse("its pages", {verdict.value_or("")});
    }
    for (Query row = db_.Select("SELECT id, slug FROM projects ORDER BY id"); row.Next(); Took()) {
      const auto id = row.Get<RowId>();
      Refuse("project " + row.Get<std::string>(), ProjectFaults(db_, id));
      batch_.projects.push_back(ReadProject(db_, id));
    }
    for (const Kind kind : kSharedKinds) {
      ForEachRow(TableOf(kind),
                 [&](RowId, const Digest& digest) { return ReadShared(kind, digest); });
    }
    ForEachRow("artifacts", [&](RowId id, const Digest& digest) {
      bytes_ += batch_.artifacts.emplace_back(LoadArtifact(database_, digest).value_or("")).size();
      return ArtifactFaults(db_, id);
    });
    const double last = db_.One<double>("SELECT max(id) FROM runs").value_or(1);
    ForEachRow("runs", [&](RowId id, const Digest&) {
      done_ = static_cast<double>(id) / last;
      return RunFaults(db_, id, batch_.runs.emplace_back());
    });
    ForEachRow("statements", [&](RowId id, const Digest&) {
      batch_.statements.push_back(ReadStatement(db_, id));
      return StatementFaults(db_, id);
    });
    take_(std::move(batch_), 1);
  }

 private:
  void ForEachRow(std::string_view table, const std::function<Faults(RowId, const Digest&)>& read) {
    Query row = db_.Select(fmt::format("SELECT id, digest FROM {} ORDER BY id", table));
    for (; row.Next(); Took()) {
      const auto id = row.Get<RowId>();
      const auto digest = row.Get<Digest>();
      const Faults faults = read(id, digest);
      if (!faults.empty()) Refuse(fmt::format("{} in {}", digest.Short(), table), faults);
    }
  }

  Faults ReadShared(Kind kind, const Digest& digest) {
    if (kind == Kind::kImplementation) {
      batch_.implementations.push_back(LoadImplementation(database_, digest));
      for (const SourceFile& file : batch_.implementations.back().files) {
        bytes_ += file.content.size();
      }
    } else {
      batch_.RecordsOf(kind).push_back(ReadRecord(db_, kind, digest));
    }
    return RecordFaults(db_, kind, digest);
  }

  void Took() {
    constexpr size_t kMostRows = 1000;
    constexpr size_t kMostBytes = 4 << 20;
    if (++rows_ < kMostRows && bytes_ < kMostBytes) return;
    take_(std::exchange(batch_, {}), done_);
    rows_ = bytes_ = 0;
  }

  void Refuse(const std::string& row, const Faults& faults) const {
    if (faults.empty()) return;
    throw Error(
        "{}: the file is damaged or was edited ({}: {}); `kerneldb verify --db` lists all "
        "that disagrees in it",
        db_.path(), row, faults.front());
  }

  const Database& database_;
  Connection& db_;
  const std::function<void(Batch, double)>& take_;
  Batch batch_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  double done_ = 0;
};

}  // namespace

void ForEachBatch(const Database& database, const std::function<void(Batch, double)>& take) {
  // The file is read once through, so the memory is better spent on the one that is written.
  database.connection().ExecuteScript("PRAGMA cache_size = -32000");
  const Snapshot snapshot(database.connection());
  ContentReader(database, take).ReadAll();
}

}  // namespace kerneldb::store
