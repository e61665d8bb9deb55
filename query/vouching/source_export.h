// Writes an implementation's stored source into a folder, and nowhere else.
#pragma once

#include <filesystem>
#include <vector>

#include "db/model/record.h"

namespace kerneldb::query {

// Returns the files' paths, the main one first. A file that exists must have the same content.
std::vector<std::filesystem::path> WriteSource(const Implementation& implementation,
                                               const std::filesystem::path& folder);

}  // namespace kerneldb::query
