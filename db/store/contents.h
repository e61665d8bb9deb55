// All the records in a database, for another to take in. Keys and settings are not among them.
#pragma once

#include <functional>

#include "db/model/batch.h"
#include "db/store/database.h"

namespace kerneldb::store {

// In small batches, of which none refers to a later one; `take` is also told what fraction of the
// runs is done. Every digest is computed afresh, and a row that disagrees with its own is an error.
void ForEachBatch(const Database& database, const std::function<void(Batch, double)>& take);

}  // namespace kerneldb::store
