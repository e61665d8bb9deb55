// What the compiled-in KernelBench catalog knows about manifests of its runs.
#pragma once

#include <optional>

#include "db/model/batch.h"

namespace kerneldb::manifest {

// The source and host, if it is a KernelBench baseline's run.
std::optional<Provenance> KernelBenchProvenance(const RunSpec& spec);

// Adds to `records` the catalog's records that it, or `runs`, refer to and lack.
void AddPinnedRecords(const std::vector<const Run*>& runs, Batch& records);

}  // namespace kerneldb::manifest
