// Reads back from a run's records what records.h, or an import of KernelBench, wrote into them.
#pragma once

#include <optional>
#include <string>

#include "db/model/facts.h"
#include "db/model/full_run.h"
#include "engine/operation/precision.h"
#include "engine/timing/sampler.h"

namespace kerneldb::engine {

// At a JSON pointer. "" where the spec has no text there.
std::string SpecText(const Record& record, const std::string& pointer);

std::string RecordedFlags(const Record& implementation);
bool IsFromKernelBench(const FullRun& stored);

// These two throw an Error if kerneldb cannot do the same.
Protocol RecordedProtocol(const FullRun& stored);
Precision RecordedPrecision(const WorkloadFacts& workload);

// An imported workload lists only some, and the others are then the problem's own.
Sizes RecordedSizes(const Operation& operation, const WorkloadFacts& workload);

// Of the source that defines an operation.
std::optional<Digest> ProblemDigest(const Record& operation);

// What an entrant's author chose: its source and flags, but not its compiler's version.
std::string AuthoredPart(const Record& implementation);

}  // namespace kerneldb::engine
