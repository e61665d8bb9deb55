#include "db/store/problem_runs.h"

#include <fmt/core.h>

#include "db/store/conditions.h"
#include "db/store/connection.h"

namespace kerneldb::store {
namespace {

// Where the source says whether a sample compiled, its word counts.
std::vector<ProblemRun> SelectProblemRuns(Connection& db, const Conditions& conditions) {
  Query query(db, fmt::format(R"(
    SELECT run_id, campaign, sample, level, problem, operation,
      (SELECT digest FROM workloads WHERE id = workload_row), protocol, hardware, host, threads,
      coalesce((SELECT x.value <> 0 FROM native_metrics AS x JOIN names AS n ON n.id = x.name
                WHERE x.run = run_row AND n.text = 'compiled'), status <> 'compile_error'),
      status = 'passed', latency_ms
    FROM run_details WHERE {} AND level IS NOT NULL AND NOT trial AND NOT retracted
    ORDER BY observed_ms DESC, run_row DESC)",
                              conditions.sql()));
  conditions.BindTo(query);
  std::vector<ProblemRun> runs;
  while (query.Next()) {
    ProblemRun& r = runs.emplace_back();
    query.Read(r.run_id, r.campaign, r.sample, r.level, r.problem, r.operation, r.workload,
               r.protocol, r.hardware, r.host, r.threads, r.compiled, r.passed, r.milliseconds);
  }
  return runs;
}

}  // namespace

std::vector<ProblemRun> SelectSamples(const Database& database, const Filter& filter) {
  Conditions conditions(database.connection(), filter);
  conditions.Add("campaign IS NOT NULL AND sample IS NOT NULL");
  return SelectProblemRuns(database.connection(), conditions);
}

std::vector<ProblemRun> SelectEntrantRuns(const Database& database, const std::string& entrant,
                                          int64_t level) {
  Conditions conditions(database.connection(), {});
  conditions.Add("implementation = ? AND level = ?", {entrant, level});
  return SelectProblemRuns(database.connection(), conditions);
}

}  // namespace kerneldb::store
