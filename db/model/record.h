// The records that many runs share, in KernelIndex's model. Their specs are open-ended, so they
// are held as canonical JSON; db/model/facts.h reads what kerneldb needs out of them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/model/digest.h"
#include "db/model/json.h"

namespace kerneldb {

inline constexpr std::string_view kApiVersion = "kernelindex.dev/v1alpha1";

// The schemas' limit on names and titles, in characters.
inline constexpr size_t kLongestName = 200;

// Keys of an environment's settings.environmentVariables.
inline constexpr const char* kHostVariable = "KERNELDB_HOST";
inline constexpr const char* kThreadsVariable = "KERNELDB_THREADS";

enum class Kind {
  kProject,
  kOperation,
  kWorkload,
  kWorkloadSuite,
  kImplementation,
  kProtocol,
  kEnvironment,
  kRun,
};

std::string_view KindName(Kind kind);  // "OperationSpec"
std::optional<Kind> ParseKind(std::string_view name);

struct Record {
  Kind kind{};
  std::string metadata;  // Not hashed. It has a `name`, which is a Slug, and usually a `title`.
  std::string spec;
  Digest digest;
};

Record MakeRecord(Kind kind, const Json& metadata, const Json& spec);
Digest RecordDigest(Kind kind, std::string_view canonical_spec);
// {apiVersion, kind, metadata, spec}
Json Manifest(const Record& record);
std::string CanonicalManifest(const Record& record);
// The text that is hashed: the manifest without its metadata.
std::string CanonicalRecord(Kind kind, std::string_view canonical_spec);

// The record of a project known only by its name.
Record MakeProject(std::string_view name);

struct SourceFile {
  std::string path;  // Relative to the folder of the implementation's main file.
  std::string content;
};

// Covers every file's content, and the paths of all but the main one.
Digest SourceDigest(std::span<const SourceFile> files);

// One revision of an entrant, whose name is the record's metadata.title, else its metadata.name.
struct Implementation {
  Record record;
  Record project;
  std::vector<SourceFile> files;  // The main file first. Empty if the source is not at hand.
};

}  // namespace kerneldb
