// The commands that handed runs in.
#pragma once

#include <cstdint>
#include <optional>

#include "db/store/database.h"
#include "db/store/writer.h"

namespace kerneldb::store {

// The latest that measured or imported; in a file that was only ever merged into, the latest merge.
std::optional<Import> LatestImport(const Database& database);

// The last import to hand in the run, as new or as a repeat, of those before the one numbered
// `before`.
std::optional<int64_t> LastImportWith(const Database& database, int64_t run_row, int64_t before);

}  // namespace kerneldb::store
