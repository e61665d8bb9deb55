// Reads files as people save them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace kerneldb {

inline constexpr size_t kMostDocumentBytes = size_t{256} << 20;
inline constexpr std::string_view kByteOrderMark = "\uFEFF";

// "-" is standard input. Throws if there is more than `limit`, a whole number of MiB.
std::string ReadBytes(const std::filesystem::path& path, size_t limit = kMostDocumentBytes);

// iconv's name for the kind of UTF-16 or UTF-32 that `bytes` start as, else null.
const char* WideEncodingOf(std::string_view bytes);
// Converts as far as it can, and leaves the rest in `bytes`.
std::string TakeAsUtf8(std::string& bytes, const char* encoding);

// To UTF-8 without a byte order mark, from UTF-8, or UTF-16 or -32 with or without one. What is
// none of them is taken for Windows-1252. `name` is for messages.
std::string DecodeText(std::string bytes, std::string_view name);

}  // namespace kerneldb
