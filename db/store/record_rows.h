// Reads the records that runs share, as they are stored. Each throws if there is no such record.
#pragma once

#include <vector>

#include "db/model/record.h"
#include "db/model/signed_run.h"
#include "db/store/connection.h"

namespace kerneldb::store {

// Kind::kWorkload finds suites too.
Record ReadRecord(Connection& db, Kind kind, const Digest& digest);
Record ReadProject(Connection& db, RowId id);

Record ReadProjectOf(Connection& db, const Digest& implementation);
Entrant ReadEntrantOf(Connection& db, const Digest& implementation);
std::vector<SourceFile> ReadFilesOf(Connection& db, const Digest& implementation);

}  // namespace kerneldb::store
