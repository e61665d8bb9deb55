// Keeps what was compiled, from one command to the next.
//
// The cache is a folder with one folder for each entry, named after a digest of all that went into
// it. Native builds are entered here, and a module's extensions by the Python worker's
// extensions.py. Nothing is ever loaded from an entry: it is copied out and checked first, so a
// kernel that damages its own library, or is killed halfway, spoils nothing for the next.
#pragma once

#include <span>
#include <string>

#include "engine/build/compiler.h"

namespace kerneldb::engine {

// It may not exist yet, and may be impossible to create. Builds are then simply not kept.
Path BuildCacheFolder();

// Does what Compiler::Compile does, or repeats what it did before. `files` are the compiler's
// Sources. `target` must name all else that the library depends on: the compiler's version, and the
// GPU that it is for. Headers that are not the user's are known by their sizes and dates.
std::string CompileOnce(const Compiler& compiler, const Path& source,
                        std::span<const SourceFile> files, const std::string& target,
                        const Path& library);

// Returns $KERNELDB_BUILD_CACHE_MB, or its default, in bytes. Throws a UsageError if it is no size.
double BuildCacheLimit();
// Removes the entries that were used longest ago, until the rest fit in so many bytes.
void TrimBuildCache(double room);

}  // namespace kerneldb::engine
