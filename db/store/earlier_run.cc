#include "db/store/earlier_run.h"

#include "db/model/facts.h"
#include "db/store/connection.h"

namespace kerneldb::store {

bool HasEarlierRun(const Database& database, const Batch& batch) {
  const Run& run = batch.runs.at(0);
  const EnvironmentFacts machine = ReadEnvironment(batch.environments.at(0));
  return database.connection()
      .Select(
          "SELECT 1 FROM workloads w, protocols p, implementations i "
          "JOIN comparison_groups g ON g.workload = w.id AND g.protocol = p.id "
          "JOIN environments e ON e.id = g.environment "
          "JOIN runs r ON r.comparison_group = g.id AND r.entrant = i.entrant "
          "WHERE w.digest = ? AND p.digest = ? AND i.digest = ? AND r.implementation = i.id "
          "AND e.hardware = ? AND e.host IS ? AND e.threads IS ? AND r.trial <= ? "
          "AND NOT EXISTS (SELECT 1 FROM retracted_runs WHERE run = r.id)",
          run.spec.workload, run.spec.protocol, run.spec.implementation, machine.hardware,
          machine.host, machine.threads, run.trial)
      .Next();
}

}  // namespace kerneldb::store
