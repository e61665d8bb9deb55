// Reads one manifest, {apiVersion, kind, metadata, spec}, strictly. A fault is an Error that names
// the field. The manifest is left as it is hashed: durations in nanoseconds, `support` sorted.
#pragma once

#include <optional>

#include "db/import/manifest/place.h"
#include "db/model/record.h"
#include "db/model/run.h"

namespace kerneldb::manifest {

// With `wanted`, any other kind is refused; a suite will do for a workload.
Record ReadRecord(Json& manifest, const Place& place, std::optional<Kind> wanted = std::nullopt);

// Sets the run's spec and metadata. Its provenance is for the caller to give.
Run ReadRun(Json& manifest, const Place& place);

void RefuseFutureRun(const RunSpec& spec, const Place& place);

}  // namespace kerneldb::manifest
