// An implementation's source files: finding them, naming them, and where they came from.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/model/record.h"
#include "engine/system/files.h"

namespace kerneldb::engine {

// `main` first, then those of `others` that exist, each once and in order of path.
std::vector<SourceFile> ReadSources(const Path& main, std::span<const Path> others);

// Of a built-in kernel, by the rule in kernels/CMakeLists.txt.
std::vector<SourceFile> BuiltInSources(const Path& main);

struct Origin {
  std::string project;                // The git repository's name, else the user's.
  std::optional<std::string> commit;  // Only if it holds the files as they are.
};
Origin FindOrigin(const Path& main, std::span<const SourceFile> files);

// Adds a line to the user's list of what they have run themselves, and may run again from a
// database. Flags count as source, because they too can make a compiler run anything.
void RememberSource(std::span<const SourceFile> files, const std::string& flags);
bool IsRemembered(std::span<const SourceFile> files, const std::string& flags);

}  // namespace kerneldb::engine
