// Reads what a bundle says about runs beyond their manifests: notes, signatures and statements.
#pragma once

#include "db/import/manifest/place.h"
#include "db/model/run.h"
#include "db/model/statement.h"

namespace kerneldb::manifest {

// The inverse of CanonicalNotes.
void ReadNotes(Json& notes, const Place& place, Run& run);
// Adds the signatures of a DSSE envelope, which must hold, and be of this run and its notes.
void ReadRunEnvelope(Json& envelope, const Place& place, Run& run);

Statement ReadStatementEntry(Json& entry, const Place& place);

}  // namespace kerneldb::manifest
