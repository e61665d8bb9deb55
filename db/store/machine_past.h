// What the runner asks of a database before it records a run: how the machine has behaved so far,
// and how late the new run must be dated.
#pragma once

#include <optional>
#include <vector>

#include "db/model/batch.h"
#include "db/store/database.h"

namespace kerneldb::store {

// What earlier commands found in one environment, the newest first. The sittings of one command lie
// too close together to show drift, so each command counts once. Retracted runs are left out.
struct MachinePast {
  std::vector<Yardstick> yardsticks;
  // The values of the same source and flags, on the same workload and protocol.
  std::vector<double> own_values;
  // For any kernel that was timed again, its later value over its earlier one.
  std::vector<double> repeat_ratios;
};

// These two are about the batch's one run, which need have no outcome yet. `current_import` is that
// of the command that asks.
MachinePast ReadMachinePast(const Database& database, const Batch& batch,
                            std::optional<int64_t> current_import);
// Returns the date of its entrant's newest run of its workload, in any environment.
std::optional<Time> NewestOwnDate(const Database& database, const Batch& batch);
// Returns the same, but under its protocol alone.
std::optional<Time> NewestOwnDateUnderProtocol(const Database& database, const Batch& batch);

// Returns the date of the newest run of all.
std::optional<Time> NewestDate(const Database& database);

}  // namespace kerneldb::store
