// An implementation's source files, and the identity that follows from them.
//
// A revision is the digest of its files, and they are stored with its runs so that it can be run
// again. So they are read once, before anything is built, and must not change until it has been.
// Their paths are relative to the main one's folder, and say nothing of the user's machine.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "db/model/record.h"

namespace kerneldb::engine {

// Returns `main` first, and then those of `others` that exist, each once and in order of path.
std::vector<SourceFile> ReadSources(const Path& main, std::span<const Path> others);
// Returns a built-in kernel's files, by the rule in kernels/CMakeLists.txt.
std::vector<SourceFile> BuiltInSources(const Path& main);
// Returns a Python file, and those in and below its folder that it may import. No Python is run.
std::vector<SourceFile> ModuleSources(const Path& file);

// What an implementation's record is made from.
struct Identity {
  std::string entrant;
  std::string project;
  std::string language;
  std::string interface = "kerneldb_v1";
  std::optional<std::string> commit;  // Only if it holds the files as they are.
  std::vector<SourceFile> files;      // The main file first.
  bool is_binary = false;             // The one file identifies it, but is not stored.
  std::string flags;
  std::map<std::string, std::string> tools;  // The compiler's and libraries' versions.
  std::optional<int64_t> sample;             // Of a campaign.
  std::optional<Path> main;                  // Where a user's main file lies. It is not recorded.
};

// What the user calls an implementation.
struct Naming {
  std::optional<std::string> entrant;  // Else its file's stem.
  std::optional<std::string> project;  // Else its git repository's name, else the user's.
  std::optional<int64_t> sample;       // Git is not asked about a sample, so it needs a project.
};

// Records have no place for the longer ids of a SHA-256 repository.
std::optional<std::string> RecordableCommit(const std::optional<std::string>& commit);

// Fills in all but what depends on the language.
Identity UserIdentity(const Path& main, const Naming& naming, std::vector<SourceFile> files);

// Throws an Error unless the files around `main` are still what the record will say.
void RequireSameSources(const Path& main, std::span<const SourceFile> files);

}  // namespace kerneldb::engine
