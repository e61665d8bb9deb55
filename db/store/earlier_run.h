// What `run --resume` need not do again.
#pragma once

#include "db/model/batch.h"
#include "db/store/database.h"

namespace kerneldb::store {

// Whether the batch's one run has an unretracted forerunner, passed or failed: the same revision,
// workload and protocol, on the same hardware, host and thread count. Only a trial is satisfied
// by a trial.
bool HasEarlierRun(const Database& database, const Batch& batch);

}  // namespace kerneldb::store
