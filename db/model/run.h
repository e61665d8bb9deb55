// A run: one observation of one implementation on one workload.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/model/digest.h"
#include "db/model/json.h"
#include "db/model/signature.h"
#include "db/model/time.h"

namespace kerneldb {

enum class Status {
  kPassed,
  kIncorrectShape,
  kIncorrectDtype,
  kIncorrectNumerical,
  kCompileError,
  kRuntimeError,
  kTimeout,
  kResourceExceeded,
  kInvalidReference,
  kPolicyViolation,
  kSuspectedRewardHack,
  kIncompleteEvidence,
  kRevoked,
};

std::string_view StatusName(Status status);  // "incorrect_shape"
std::optional<Status> ParseStatus(std::string_view name);
std::vector<std::string> StatusNames();

struct ArtifactReference {
  std::string uri;  // digest.Urn(), for content that is kept in the database.
  Digest digest;
};

struct Correctness {
  std::string comparator;
  std::optional<double> maximum_absolute_error;
  std::optional<double> maximum_relative_error;
  std::optional<double> matched_ratio;
};

// In whole nanoseconds. To rank by an unrounded time, give it as a measurement too: metric
// "latency", unit "ns", and the primary statistic.
struct Timing {
  std::string primary_statistic;
  std::optional<int64_t> samples;
  std::optional<int64_t> median, mean, p05, p95, minimum, maximum, mad;
  std::optional<std::array<int64_t, 2>> confidence95;
  std::optional<ArtifactReference> raw_samples;  // Ours are a JSON array of nanoseconds.
};

struct Measurement {
  std::string metric;
  std::string unit;
  std::string statistic;
  double value = 0;
  std::optional<int64_t> sample_count;
};

// Marks figures that another harness reported.
struct SourceNative {
  std::string source;
  std::optional<std::string> benchmark;
  std::optional<std::string> external_id;
  std::optional<std::map<std::string, double>> metrics;
};

struct Evidence {
  std::optional<ArtifactReference> logs;
  std::optional<ArtifactReference> raw_samples;
  std::optional<std::string> harness_repository;
  std::optional<std::string> harness_commit;
};

// All that a run's digest covers. An absent list and an empty one hash differently.
struct RunSpec {
  Digest implementation;
  Digest workload;
  Digest protocol;
  Digest environment;
  Status status = Status::kPassed;
  std::optional<Correctness> correctness;
  std::optional<Timing> timing;
  std::optional<std::vector<Measurement>> measurements;
  std::optional<SourceNative> source_native;
  std::optional<Evidence> evidence;
  Time observed_at;
  // observedAt as it was written, where FormatTime would spell it otherwise.
  std::optional<std::string> observed_at_text;
};

// Who published or measured a run.
struct Source {
  std::string slug;
  std::string title;
  std::optional<std::string> license;

  auto operator<=>(const Source&) const = default;
};

// What is noted about a run, outside its digest, and is usually shared with its neighbours.
struct Provenance {
  Source source;
  std::optional<std::string> host;
  std::optional<std::string> campaign;
  std::map<std::string, std::string> labels;

  auto operator<=>(const Provenance&) const = default;
};

struct Run {
  RunSpec spec;
  // The manifest's metadata as canonical JSON. Left out, it is derived from the other records.
  std::optional<std::string> metadata;
  Provenance provenance;
  std::optional<int64_t> sample;       // Which of a campaign's samples for the problem.
  std::optional<std::string> message;  // Why it failed.
  bool trial = false;
  std::optional<Digest> rerun_of;
  std::vector<Signature> signatures;  // Of its RunPayload.
  // RunDigest(spec), if an importer has worked it out as its last step. It spares the thread that
  // writes.
  std::optional<Digest> known_digest;
};

// Whole nanoseconds, halves up.
int64_t RoundNanoseconds(double nanoseconds);

std::string CanonicalSpec(const RunSpec& spec);
Digest RunDigest(const RunSpec& spec);

// What is noted about a run outside its manifest, as canonical JSON.
std::string CanonicalNotes(const Run& run);
// A checksum that ties the notes and the metadata, which no digest covers, to the run.
int64_t SealOf(const Run& run, const Digest& digest);

}  // namespace kerneldb
