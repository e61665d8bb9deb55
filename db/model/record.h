// Records, in KernelIndex's model: a kind, a spec that is hashed, and metadata that is not.
//
// A record is its digest. Two with one digest are the same thing, whoever made them, and that is
// how runs from different files and machines come to be compared. A record from elsewhere may have
// members that kerneldb has no use for, yet they are hashed too. So a Record holds its spec as
// canonical JSON, exactly as it came, and specs.h gives the typed view of it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "db/model/digest.h"

namespace kerneldb {

inline constexpr std::string_view kApiVersion = "kernelindex.dev/v1alpha1";

// The schemas' limit on names and titles, in characters.
inline constexpr size_t kLongestName = 200;
inline constexpr size_t kLongestExpression = 2000;  // Theirs on an operation's expression.
inline constexpr size_t kLongestMessage = 2000;     // Ours on what a run says of its failure.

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
  std::string metadata;
  std::string spec;
  Digest digest;
};

// Makes the record of a manifest that was read. Those that kerneldb makes come from typed specs.
Record MakeRecord(Kind kind, const Json& metadata, const Json& spec);

// Returns the text that is hashed, which is the manifest without its metadata, and its digest.
std::string CanonicalRecord(Kind kind, std::string_view canonical_spec);
Digest RecordDigest(Kind kind, std::string_view canonical_spec);

// A manifest is a record as it is exchanged: {apiVersion, kind, metadata, spec}.
std::string CanonicalManifest(const Record& record);
Json Manifest(const Record& record);

// Returns text that is too long for a limit cut short, with a digest of the whole at its end. Two
// texts that differ only beyond the limit then still differ.
std::string CutWithDigest(std::string_view text, size_t limit);

struct SourceFile {
  std::string path;  // Relative to the folder of the implementation's main file.
  std::string content;
};

// Covers every file's content, and the paths of all but the main one, which comes first. Renaming
// a kernel's file therefore makes no new revision.
Digest SourceDigest(std::span<const SourceFile> files);

// Returns the relative path at which each file is to be written, within some folder. Headers may
// lie above the main file, so that goes as many folders down as they need. Stored source may be a
// stranger's: this throws an Error if a file would lie outside, in a .git folder, or on another.
std::vector<Path> PlacesOfSources(std::span<const SourceFile> files);

// One revision of an entrant, whose name is the title of the record.
struct Implementation {
  Record record;
  Record project;
  std::vector<SourceFile> files;  // The main file first. Empty if the source is not at hand.
};

}  // namespace kerneldb
