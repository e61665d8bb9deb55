// Recognises a run that arrives again.
#pragma once

#include <optional>

#include "db/store/run_rows.h"

namespace kerneldb::store {

// Unlike FindRunRow, it reads the page on which a new run would go, and needs no DigestIndexes.
std::optional<RowId> FindInEntry(Connection& db, const RunSpec& spec, const RunKeys& keys);

struct StoredRun {
  RowId row = 0;
  Digest digest;
};

// The stored run that differs from this one in its date alone. Failures all look alike, so one is
// the same observation only while nothing has followed it. A trial stands in only for a trial.
std::optional<StoredRun> FindSameObservation(Connection& db, const Run& run, const RunKeys& keys);

// One run may arrive with two sets of notes. Those under a trusted signature win. Else a file keeps
// its own, and between merged files a fixed order decides, so that their order does not.
bool Prevails(Connection& db, const Run& arriving, bool is_merged, const Run& stored, RowId row);

}  // namespace kerneldb::store
