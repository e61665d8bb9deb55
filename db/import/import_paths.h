// Finds the files to import, and hands each to the importer that recognises its content.
#pragma once

#include <filesystem>
#include <span>

#include "db/import/importer.h"

namespace kerneldb {

// A file that is named must be of a known format. In a folder, any others are skipped.
void ImportPaths(std::span<const std::filesystem::path> paths, const ImportOptions& options,
                 ImportSink& sink);

}  // namespace kerneldb
