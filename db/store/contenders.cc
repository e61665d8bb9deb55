#include "db/store/contenders.h"

#include <fmt/core.h>

#include "db/model/ranking.h"
#include "db/store/internal/conditions.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {

void ForEachContender(const Database& database, const Filter& filter,
                      const std::function<void(const Contender&)>& take) {
  Connection& db = database.connection();
  const Conditions conditions(db, filter);
  Query query(db, fmt::format("SELECT run_row, group_row, value, observed_ms, run_digest, unit, "
                              "  (SELECT sitting FROM seats WHERE run = run_row) "
                              "FROM run_details WHERE {} AND status = 'passed' "
                              "AND value IS NOT NULL AND NOT trial AND NOT retracted",
                              conditions.sql()));
  conditions.BindTo(query);
  for (Contender run; query.Next();) {
    query.Read(run.run_row, run.group_row, run.cost, run.observed);
    run.digest = Digest::Parse(query.Get<std::string>()).value();
    const Better better = BetterFor(query.Get<std::string>());
    query.Read(run.sitting);
    if (better == Better::kHigher) run.cost = -run.cost;
    if (better != Better::kNeither) take(run);
  }
}

std::map<std::string, SizeValue> SizesOf(const Database& database, int64_t workload_row) {
  std::map<std::string, SizeValue> sizes;
  Query query = database.connection().Select(
      "SELECT name, value, 0 FROM workload_axes WHERE workload = ?1 UNION ALL "
      "SELECT name, value, 1 FROM operation_constants "
      "WHERE operation = (SELECT operation FROM workloads WHERE id = ?1)",
      workload_row);
  while (query.Next()) {
    SizeValue& size = sizes[query.Get<std::string>()];
    query.Read(size.value, size.is_constant);
  }
  return sizes;
}

Defines DefinesOf(const Database& database, int64_t run_row) {
  Defines defines;
  Query query = database.connection().Select(
      "SELECT name, text FROM implementation_defines "
      "WHERE implementation = (SELECT implementation FROM runs WHERE id = ?) ORDER BY position",
      run_row);
  while (query.Next()) {
    auto& [name, text] = defines.emplace_back();
    query.Read(name, text);
  }
  return defines;
}

Throughput ThroughputOf(const Database& database, int64_t run_row) {
  Query query = database.connection().Select(
      "SELECT max(iif(name = 'least_flops', value, NULL)), "
      "  max(iif(name = 'least_bytes', value, NULL)), "
      "  max(iif(unit GLOB 'flop*_per_s*', value, NULL)), "
      "  max(iif(unit GLOB 'bytes_per_s*', value, NULL)) "
      "FROM measurements JOIN metrics ON metrics.id = metric "
      "WHERE run = ? AND value > 0 AND name NOT GLOB '*_ceiling' AND statistic <> 'std'",
      run_row);
  Throughput work;
  if (query.Next()) {
    query.Read(work.flops, work.bytes, work.flops_per_second, work.bytes_per_second);
  }
  return work;
}

}  // namespace kerneldb::store
