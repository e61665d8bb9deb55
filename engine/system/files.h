// Reads and writes whole files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace kerneldb::engine {

using Path = std::filesystem::path;

std::optional<std::string> TryReadFile(const Path& path);
// Throws an Error that names the file and the cause.
void WriteWholeFile(const Path& path, std::string_view content);

// Throws an Error unless the file still has the content that a record will name.
void RequireUnchanged(const Path& path, std::string_view content);

}  // namespace kerneldb::engine
