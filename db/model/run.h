// A run: its spec, and all that is noted about it outside its digest.
//
// The digest covers what was observed. Who observed it, under which campaign and labels, is kept
// beside that as notes, so that the same observation has the digest here that KernelIndex gives it.
// A seal ties the notes to the run against accidents, and a signature does against forgery.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/model/findings.h"
#include "db/model/signature.h"
#include "db/model/sitting.h"
#include "db/model/specs.h"

namespace kerneldb {

// The slug of the source of every run that kerneldb measured.
inline constexpr const char* kOwnSource = "kerneldb";

// Who published or measured a run.
struct Source {
  std::string slug;
  std::string title;
  std::optional<std::string> license;

  auto operator<=>(const Source&) const = default;
};

// The notes that a run usually shares with its neighbours, and which are stored once for them all.
struct Provenance {
  Source source;
  std::optional<std::string> host;
  std::optional<std::string> campaign;
  std::map<std::string, std::string> labels;

  auto operator<=>(const Provenance&) const = default;
};

// A label whose name starts so has the digest of an artifact that the run's own digest leaves out,
// such as a trace's definition. That artifact travels with the run.
inline constexpr std::string_view kArtifactLabelPrefix = "stored_";

struct Run {
  RunSpec spec;
  // The manifest's metadata as canonical JSON. If it is left out, RunMetadata derives it.
  std::optional<std::string> metadata;
  Provenance provenance;
  std::optional<int64_t> sample;       // Which of a campaign's samples for the problem it is.
  std::optional<std::string> message;  // Why it failed.
  bool trial = false;                  // A trial is stored, but never stands.
  std::optional<Digest> rerun_of;
  std::optional<Digest> parent;  // The run of the implementation that this one was derived from.
  std::optional<Seat> seat;      // These two only if kerneldb's own runner measured it.
  std::optional<Findings> findings;
  std::vector<Signature> signatures;  // Each is of its RunPayload.
  // RunDigest(spec), if an importer has worked it out as its last step. That spares the thread
  // that writes, which is the busier one.
  std::optional<Digest> known_digest;
};

// The encoder and the decoder of a run's notes. They name the source by its slug alone.
std::string CanonicalNotes(const Run& run);
void DecodeNotes(const Json& notes, Run& run);

// Returns a checksum that ties the notes and the metadata to the run's digest.
int64_t SealOf(const Run& run, const Digest& digest);

inline constexpr std::string_view kRunPayloadType = "application/vnd.kerneldb.run.v1+json";

// Whose result a run is. Both names lie outside every digest.
struct Entrant {
  std::string name;
  std::string project;  // Its slug.
};

// Returns what a signature on a run covers: {entrant, notes, record}, where the record is the text
// that the run's digest is of. So a signed result cannot be moved to another entrant or host.
Payload RunPayload(const Run& run, const Entrant& entrant);

// A run with every record that it refers to.
struct FullRun {
  Run run;
  Record operation;  // The workload's.
  Record workload;
  Implementation implementation;
  Record protocol;
  Record environment;
};

// The names from which the metadata of a run is derived, if it has none of its own.
struct RunNames {
  std::string operation;
  std::string entrant;
  std::string implementation;  // Its metadata.name, as is the environment's.
  std::string environment;
  std::string hardware;
};

std::string RunMetadata(const Run& run, const RunNames& names);

// Returns {run, protocol, environment}, as KernelIndex publishes a run.
Json RunManifest(const FullRun& full);

}  // namespace kerneldb
