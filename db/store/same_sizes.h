// Whether two workloads did the same work, though they be different records. An import knows only
// the sizes of a problem's inputs, while the runner lists them all, so only those that both name
// count.
#pragma once

#include <cstdint>
#include <string>

#include "db/model/digest.h"
#include "db/store/database.h"

namespace kerneldb::store {

bool SizesAgree(const Database& database, const Digest& workload, const Digest& other);

// Their operation and dtype are the same too.
bool HaveSameSizes(const Database& database, int64_t workload_row, int64_t other_row);
// That, as a condition on the rows `a` and `b` of `workloads`.
std::string SameSizesSql();

}  // namespace kerneldb::store
