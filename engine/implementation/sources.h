// An implementation's source files, by their paths from the main one's folder.
#pragma once

#include <span>
#include <vector>

#include "db/model/record.h"
#include "engine/system/files.h"

namespace kerneldb::engine {

// `main` first, then those of `others` that exist, each once and in order of path.
std::vector<SourceFile> ReadSources(const Path& main, std::span<const Path> others);

// Of a built-in kernel, by the rule in kernels/CMakeLists.txt.
std::vector<SourceFile> BuiltInSources(const Path& main);

}  // namespace kerneldb::engine
