#include "db/store/samples.h"

#include <fmt/core.h>

#include <map>

#include "db/store/internal/conditions.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {
namespace {

// Where the source says whether a sample compiled, or was correct before it failed, its word
// counts.
std::vector<ProblemRun> SelectProblemRuns(Connection& db, const Conditions& conditions) {
  Query query(db, fmt::format(R"(
    SELECT run_id, campaign, sample, level, problem, operation,
      (SELECT digest FROM workloads WHERE id = workload_row), protocol, hardware, host, threads,
      coalesce((SELECT x.value <> 0 FROM native_metrics AS x JOIN names AS n ON n.id = x.name
                WHERE x.run = run_row AND n.text = 'compiled'), status <> 'compile_error'),
      status = 'passed' OR EXISTS (SELECT 1 FROM native_metrics AS x JOIN names AS n ON n.id = x.name
                WHERE x.run = run_row AND n.text = 'correct_until_timed'),
      latency_ms, (SELECT custom_share FROM findings WHERE run = run_row), revision, source_native,
      status
    FROM run_details WHERE {} AND level IS NOT NULL AND NOT trial AND NOT retracted
    ORDER BY observed_ms DESC, run_row DESC)",
                              conditions.sql()));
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
