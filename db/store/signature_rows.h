// The signatures of runs, as rows.
#pragma once

#include "db/model/run.h"
#include "db/store/connection.h"

namespace kerneldb::store {

// Throws unless each of the run's signatures holds, for the entrant that this file would credit.
void CheckSignatures(Connection& db, const Run& run);
// The row must have the same notes as `run`.
void InsertSignatures(Connection& db, RowId id, const Run& run);

// Whether one of the signatures that ReadRun gave holds, and its row is as it was written.
bool SignatureHolds(Connection& db, RowId id, const Run& run, const Signature& signature);

bool IsTrusted(Connection& db, const PublicKey& key);
bool HasTrustedSignature(Connection& db, RowId id);

}  // namespace kerneldb::store
