#include "db/store/prune.h"

#include <fmt/format.h>

#include "db/store/contenders.h"
#include "db/store/internal/conditions.h"
#include "db/store/internal/connection.h"
#include "db/store/internal/run_rows.h"

namespace kerneldb::store {
namespace {

// Artifacts are shared by their content, so one goes only if all that refer to it let it go.
constexpr const char* kFindArtifacts = R"(
  CREATE TEMP TABLE gone_implementations AS
  SELECT implementation AS id FROM runs WHERE id IN gone_runs
  EXCEPT SELECT implementation FROM runs WHERE id NOT IN gone_runs;

  CREATE TEMP TABLE gone_artifacts AS
  SELECT a.id, a.digest, length(a.content) AS bytes, min(kind) AS kind
  FROM (
    SELECT digest, kind FROM released JOIN run_artifacts USING (run, role)
    UNION ALL
    SELECT digest, 'trials' FROM implementation_files JOIN artifacts ON id = artifact
    WHERE implementation IN gone_implementations)
  JOIN artifacts AS a USING (digest)
  WHERE digest NOT IN (
      SELECT digest FROM run_artifacts WHERE (run, role) NOT IN (SELECT run, role FROM released))
    AND a.id NOT IN (
      SELECT artifact FROM implementation_files WHERE implementation NOT IN gone_implementations)
    AND 'sha256:' || lower(hex(digest)) NOT IN (
      SELECT atom FROM operations, json_tree(spec) WHERE atom GLOB 'sha256:*')
  GROUP BY a.id)";

// These and kTablesOfNotes have a column `run`. A trial that goes has no statement, signature or
// standing.
constexpr const char* kTablesOfRuns[] = {"measurements", "native_metrics", "run_artifacts",
                                         "repeats"};

constexpr const char* kDeleteTheRest = R"(
  DELETE FROM runs WHERE id IN gone_runs;
  DELETE FROM implementation_files WHERE implementation IN gone_implementations;
  DELETE FROM implementations WHERE id IN gone_implementations;
  DELETE FROM artifacts WHERE id IN (SELECT id FROM gone_artifacts);
  DELETE FROM entrants WHERE id NOT IN (SELECT entrant FROM implementations);
  DELETE FROM comparison_groups AS g
  WHERE NOT EXISTS (SELECT 1 FROM runs WHERE comparison_group = g.id))";

constexpr const char* kDropPlan = R"(
  DROP TABLE old_runs; DROP TABLE gone_runs; DROP TABLE released;
  DROP TABLE gone_implementations; DROP TABLE gone_artifacts)";

// Returns a JSON list of each group's fastest run ever, which `best` may recommend.
std::string FastestRuns(const Database& database) {
  std::map<RowId, Contender> fastest;
  ForEachContender(database, {}, [&](const Contender& run) {
    Contender& held = fastest.try_emplace(run.group_row, run).first->second;
    if (run.Beats(held)) held = run;
  });
  std::vector<RowId> rows;
  rows.reserve(fastest.size());
  for (const auto& [group, run] : fastest) rows.push_back(run.run_row);
  return fmt::format("[{}]", fmt::join(rows, ","));
}

void FindOldRuns(const Database& database, const PruneRequest& request) {
  Connection& db = database.connection();
  db.ExecuteScript("CREATE TEMP TABLE old_runs (id INTEGER PRIMARY KEY, trial, is_spared)");
  const Conditions conditions(db, request.filter);
  Query query(db, fmt::format(R"(
    INSERT INTO old_runs
    SELECT run_row, trial, (standing OR run_row IN (SELECT value FROM json_each(?))) AND NOT ?
      OR EXISTS (SELECT 1 FROM signatures WHERE run = run_row)
      OR EXISTS (SELECT 1 FROM statements WHERE run = run_row AND (trial OR topic <> 'retraction'))
      OR trial AND (SELECT digest FROM runs WHERE id = run_row) IN (SELECT parent FROM parents)
    FROM run_details WHERE observed_ms < ? AND {})",
                              conditions.sql()));
  query.Bind(FastestRuns(database), request.standing, request.before);
  conditions.BindTo(query);
  query.Next();
}

PrunePlan MakePlan(const Database& database, const PruneRequest& request) {
  FindOldRuns(database, request);
  Connection& db = database.connection();
  db.ExecuteScript(
      "CREATE TEMP TABLE gone_runs (id INTEGER PRIMARY KEY);"
      "CREATE TEMP TABLE released (run INTEGER, role TEXT, kind, PRIMARY KEY (run, role))");
  db.Execute("INSERT INTO gone_runs SELECT id FROM old_runs WHERE trial AND NOT is_spared AND ?",
             request.trials);
  db.Execute(
      "INSERT INTO released SELECT run, role, "
      "  CASE WHEN id IN gone_runs THEN 'trials' WHEN role = 'log' THEN 'logs' ELSE 'samples' END "
      "FROM old_runs JOIN run_artifacts ON run = id "
      "WHERE NOT is_spared AND (id IN gone_runs OR iif(role = 'log', ?, ?))",
      request.logs, request.samples);
  db.ExecuteScript(kFindArtifacts);

  PrunePlan plan;
  for (const auto& [kind, part] :
       {std::pair("logs", &plan.logs), {"samples", &plan.samples}, {"trials", &plan.trials}}) {
    Query query =
        db.Select("SELECT count(*), total(bytes) FROM gone_artifacts WHERE kind = ?", kind);
    if (query.Next()) query.Read(part->count, part->bytes);
  }
  plan.trials.count = *db.One<int64_t>("SELECT count(*) FROM gone_runs");
  plan.spared = *db.One<int64_t>(
      "SELECT count(*) FROM old_runs AS r WHERE is_spared AND (trial AND ? OR EXISTS ("
      "  SELECT 1 FROM run_artifacts JOIN artifacts USING (digest) "
      "  WHERE run = r.id AND iif(role = 'log', ?, ?)))",
      request.trials, request.logs, request.samples);
  plan.demoted = *db.One<int64_t>(
      "SELECT count(*) FROM run_details WHERE evidence <> 'reported' AND run_row IN ("
      "  SELECT run FROM released JOIN run_artifacts USING (run, role) "
      "  WHERE released.kind = 'samples' AND digest IN (SELECT digest FROM gone_artifacts))");
  return plan;
}

}  // namespace

void Prune(Database& database, const PruneRequest& request,
           const std::function<bool(const PrunePlan&)>& approve) {
  Connection& db = database.connection();
  // No index leads from an implementation to its runs, so SQLite would scan them for each one.
  db.ExecuteScript("PRAGMA foreign_keys = OFF");
  Transaction transaction(db);
  if (approve(MakePlan(database, request))) {
    const auto delete_from = [&](const char* table) {
      db.ExecuteScript(fmt::format("DELETE FROM {} WHERE run IN gone_runs", table));
    };
    std::ranges::for_each(kTablesOfRuns, delete_from);
    std::ranges::for_each(kTablesOfNotes, delete_from);
    db.ExecuteScript(kDeleteTheRest);
  }
  db.ExecuteScript(kDropPlan);
  transaction.Commit();
  db.ExecuteScript("PRAGMA foreign_keys = ON");
}

void Compact(Database& database) { database.connection().ExecuteScript("VACUUM"); }

}  // namespace kerneldb::store
