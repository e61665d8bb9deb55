// A lone implementation does not name its project, so that has to be given or guessed.
#pragma once

#include "db/import/importer.h"

namespace kerneldb::manifest {

// To each of the batch's implementations that has none.
void GiveProjects(Batch& batch, const ImportOptions& options, ImportSink& sink);

}  // namespace kerneldb::manifest
