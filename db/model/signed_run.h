// What a signature on a run covers, and which signed runs can replicate one another.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "db/model/batch.h"
#include "db/model/signature.h"

namespace kerneldb {

inline constexpr std::string_view kRunPayloadType = "application/vnd.kerneldb.run.v1+json";

// Whose result a run is. Both names lie outside every digest.
struct Entrant {
  std::string name;
  std::string project;  // Its slug.
};

// {entrant, notes, record}: the notes have the host, campaign and labels, and the record is the
// text that the run's digest is of.
Payload RunPayload(const Run& run, const Entrant& entrant);

// Each run's implementation must be in the batch.
void SignRunsAndStatements(Batch& batch, const PrivateKey& key);

// Equal for runs with the same source, flags, workload, protocol, hardware and metric. A run that
// failed, or has no value or source, has none.
std::optional<Digest> ExperimentOf(const RunSpec& spec, const Record& implementation,
                                   const Record& environment);

}  // namespace kerneldb
