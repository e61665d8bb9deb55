// Stored records, rebuilt as they were handed in.
#pragma once

#include <optional>
#include <string>

#include "db/model/full_run.h"
#include "db/model/signed_run.h"
#include "db/store/database.h"

namespace kerneldb::store {

// These throw if there is no such record. Kind::kWorkload finds suites too.
Run LoadRun(const Database& database, const Digest& digest);
FullRun LoadFullRun(const Database& database, const Digest& digest);
Record LoadRecord(const Database& database, Kind kind, const Digest& digest);
Implementation LoadImplementation(const Database& database, const Digest& digest);
Entrant LoadEntrant(const Database& database, const Digest& implementation);

std::optional<std::string> LoadArtifact(const Database& database, const Digest& digest);

}  // namespace kerneldb::store
