// Reads one manifest, {apiVersion, kind, metadata, spec}, by KernelIndex's v1alpha1 schemas.
//
// It is strict, because whatever is taken is hashed and kept for ever: a misspelt field would give
// the record a digest that nobody else has. A fault is an Error that names the field. The JSON is
// left in the form in which it is hashed, with durations in nanoseconds and sets sorted.
#pragma once

#include <optional>

#include "db/bundle/schema.h"
#include "db/model/run.h"

namespace kerneldb::bundle {

// With `wanted`, any other kind is refused, though a suite will do for a workload.
Record ReadRecord(Json& manifest, const Place& place, std::optional<Kind> wanted = std::nullopt);

// Sets the run's spec and metadata. Its provenance is for the caller to give.
Run ReadRun(Json& manifest, const Place& place);

// A run from the future would displace every true run until its date came, so it is an Error.
void RefuseFutureRun(const RunSpec& spec, const Place& place);

Schema MetadataSchema();

}  // namespace kerneldb::bundle
