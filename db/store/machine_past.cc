#include "db/store/machine_past.h"

#include <map>
#include <set>
#include <tuple>

#include "base/containers.h"
#include "db/model/facts.h"
#include "db/store/internal/connection.h"
#include "db/store/records.h"

namespace kerneldb::store {

MachinePast ReadMachinePast(const Database& database, const Batch& batch,
                            std::optional<int64_t> current_import) {
  constexpr size_t kMostCommands = 40;
  constexpr int64_t kMostRuns = 2000;  // Keeps the question quick in a file of any size.
  const RunSpec& spec = batch.runs.at(0).spec;
  const ImplementationFacts own = ReadImplementation(batch.implementations.at(0).record);
  Query query = database.connection().Select(R"(
    SELECT pv.import, g.id, r.entrant, i.source_digest, i.digest,
      w.digest = ? AND p.digest = ?, r.value, s.memory_ns, s.arithmetic_ns
    FROM (SELECT * FROM seats ORDER BY run DESC LIMIT ?) AS s
    CROSS JOIN runs AS r ON r.id = s.run
    CROSS JOIN comparison_groups AS g ON g.id = r.comparison_group
    CROSS JOIN provenances AS pv ON pv.id = r.provenance
    CROSS JOIN implementations AS i ON i.id = r.implementation
    CROSS JOIN workloads AS w ON w.id = g.workload CROSS JOIN protocols AS p ON p.id = g.protocol
    WHERE g.environment = (SELECT id FROM environments WHERE digest = ?) AND r.value > 0
      AND pv.import IS NOT ? AND NOT EXISTS (SELECT 1 FROM retracted_runs WHERE run = r.id)
    ORDER BY r.observed_at DESC)",
                                             spec.workload, spec.protocol, kMostRuns,
                                             spec.environment, current_import);

  struct Timed {
    RowId import = 0;
    Digest implementation;
    double value = 0;
  };
  // By group, entrant and source: the run that was read last, which is the next in time.
  std::map<std::tuple<RowId, RowId, std::optional<Digest>>, Timed> later;
  std::set<RowId> with_yardstick, with_own_value, with_repeat;
  Memo<Digest, std::optional<std::string>> flags;
  const auto flags_of = [&](const Timed& run) {
    return flags.Get(run.implementation, [&] {
      return ReadImplementation(LoadRecord(database, Kind::kImplementation, run.implementation))
          .flags;
    });
  };
  MachinePast past;
  while (query.Next()) {
    Timed run;
    RowId group = 0, entrant = 0;
    std::optional<Digest> source;
    bool is_own_group = false;
    Yardstick yardstick;
    query.Read(run.import, group, entrant, source, run.implementation, is_own_group, run.value,
               yardstick.memory_ns, yardstick.arithmetic_ns);
    const auto is_wanted = [&](const std::set<RowId>& imports) {
      return imports.size() < kMostCommands && !imports.contains(run.import);
    };
    if (yardstick.memory_ns > 0 && is_wanted(with_yardstick)) {
      with_yardstick.insert(run.import);
      past.yardsticks.push_back(yardstick);
    }
    if (is_own_group && source == own.source && is_wanted(with_own_value) &&
        flags_of(run) == own.flags) {
      with_own_value.insert(run.import);
      past.own_values.push_back(run.value);
    }
    const Timed next = std::exchange(later[{group, entrant, source}], run);
    if (next.value > 0 && next.import != run.import && is_wanted(with_repeat) &&
        flags_of(next) == flags_of(run)) {
      with_repeat.insert(run.import);
      past.repeat_ratios.push_back(next.value / run.value);
    }
  }
  return past;
}

namespace {

std::optional<Time> NewestOwnDate(const Database& database, const Batch& batch, bool any_protocol) {
  return database.connection().One<Time>(
      "SELECT max((SELECT max(observed_at) FROM runs "
      "            WHERE comparison_group = g.id AND entrant = e.id)) "
      "FROM workloads AS w CROSS JOIN entrants AS e CROSS JOIN comparison_groups AS g "
      "WHERE w.digest = ? AND e.name = ? AND g.workload = w.id "
      "AND (? OR g.protocol = (SELECT id FROM protocols WHERE digest = ?))",
      batch.runs.at(0).spec.workload, TitleOf(batch.implementations.at(0).record), any_protocol,
      batch.runs.at(0).spec.protocol);
}

}  // namespace

std::optional<Time> NewestOwnDate(const Database& database, const Batch& batch) {
  return NewestOwnDate(database, batch, /*any_protocol=*/true);
}

std::optional<Time> NewestOwnDateUnderProtocol(const Database& database, const Batch& batch) {
  return NewestOwnDate(database, batch, /*any_protocol=*/false);
}

std::optional<Time> NewestDate(const Database& database) {
  return database.connection().One<Time>("SELECT max(observed_at) FROM runs");
}

}  // namespace kerneldb::store
