// Checks one stored thing against its digest, and its columns against what they were read out of.
// A row that cannot be read at all is a fault too, not an error.
#pragma once

#include <string>
#include <vector>

#include "db/model/record.h"
#include "db/model/run.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {

using Faults = std::vector<std::string>;

// The kinds that are stored by digest, each after those that it refers to.
inline constexpr Kind kSharedKinds[] = {Kind::kOperation, Kind::kWorkload, Kind::kImplementation,
                                        Kind::kProtocol, Kind::kEnvironment};

Faults ProjectFaults(Connection& db, RowId id);
Faults RecordFaults(Connection& db, Kind kind, const Digest& digest);
Faults ArtifactFaults(Connection& db, RowId id);
Faults GroupFaults(Connection& db, RowId id);
Faults StatementFaults(Connection& db, RowId id);
// Reads the row into `run`. Its signatures are not checked.
Faults RunFaults(Connection& db, RowId id, Run& run);

// Whether the key signed the run, and it and the records that it names are still as they were.
bool IsAsSigned(Connection& db, RowId run, const PublicKey& key);

// Keeps a forged or moved signature from raising an evidence level in kerneldb's own output.
// The file's views must work in any SQLite, so they cannot check a signature. This hides them, in
// this connection, behind temporary ones that do.
void CheckSignaturesInViews(Connection& db);
// Hides every view of the file behind a temporary one, as the migrations define it.
void UseCompiledInViews(Connection& db);

}  // namespace kerneldb::store
