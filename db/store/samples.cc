#include "db/store/samples.h"

#include <fmt/core.h>

#include <map>

#include "db/store/internal/conditions.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {
namespace {

// The start of a subquery for one of a run's native metrics. It is completed by `= 'NAME'`.
constexpr std::string_view kFigureNamed =
    "SELECT figures ->> name.key FROM native_metrics JOIN texts ON texts.id = names, "
    "json_each(text) AS name WHERE run = run_row AND name.value";

// Where the source says whether a sample compiled, or was correct before it failed, its word
// counts.
std::vector<ProblemRun> SelectProblemRuns(Connection& db, const Conditions& conditions) {
  Query query(db, fmt::format(R"(
    SELECT run_id, campaign, sample, level, problem, operation,
      (SELECT digest FROM workloads WHERE id = workload_row), protocol, hardware, host, threads,
      coalesce(({0} = 'compiled') <> 0, status <> 'compile_error'),
      status = 'passed' OR EXISTS ({0} = 'correct_until_timed'),
      latency_ms, (SELECT custom_share FROM findings WHERE run = run_row), revision, source_native,
      status
    FROM run_details WHERE {1} AND level IS NOT NULL AND NOT trial AND NOT retracted
    ORDER BY observed_ms DESC, run_row DESC)",
                              kFigureNamed, conditions.sql()));
  conditions.BindTo(query);
  std::vector<ProblemRun> runs;
  while (query.Next()) {
    ProblemRun& r = runs.emplace_back();
    query.Read(r.run_id, r.campaign, r.sample, r.level, r.problem, r.operation, r.workload,
               r.protocol, r.hardware, r.host, r.threads, r.compiled, r.passed, r.milliseconds,
               r.custom_share, r.revision, r.source_native, r.status);
  }
  return runs;
}

}  // namespace

std::vector<ProblemRun> SelectSamples(const Database& database, const Filter& filter) {
  Conditions conditions(database.connection(), filter);
  conditions.Add("campaign IS NOT NULL AND sample IS NOT NULL");
  std::vector<ProblemRun> samples = SelectProblemRuns(database.connection(), conditions);
  std::map<std::string, int64_t> ancestors;
  for (Query query = database.connection().Select("SELECT run_id, depth FROM run_lineage");
       query.Next();) {
    query.Read(ancestors[query.Get<std::string>()]);
  }
  for (ProblemRun& run : samples) {
    if (const auto found = ancestors.find(run.run_id); found != ancestors.end()) {
      run.turn += found->second;
    }
  }
  return samples;
}

std::vector<ProblemRun> SelectEntrantRuns(const Database& database, const std::string& entrant,
                                          int64_t level, const Filter& filter) {
  Conditions conditions(database.connection(), filter);
  conditions.Add("implementation = ? AND level = ?", {entrant, level});
  return SelectProblemRuns(database.connection(), conditions);
}

}  // namespace kerneldb::store
