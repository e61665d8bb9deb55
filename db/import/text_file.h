// Reads files as people save them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace kerneldb {

inline constexpr size_t kMostDocumentBytes = size_t{256} << 20;

// "-" is standard input. Throws if there is more than `limit`, a whole number of MiB.
std::string ReadBytes(const std::filesystem::path& path, size_t limit = kMostDocumentBytes);

// To UTF-8 without a byte order mark, from UTF-8, or UTF-16 or -32 with or without one. What is
// none of them is taken for Windows-1252. `name` is for messages.
std::string DecodeText(std::string bytes, std::string_view name);

}  // namespace kerneldb
