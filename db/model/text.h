// Names and other text: normalising, matching and suggesting.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kerneldb {

std::string Lower(std::string_view text);
std::string_view Trim(std::string_view text);
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);

// The whole of `text` as a number, or nothing.
std::optional<int64_t> ParseInteger(std::string_view text);
std::optional<double> ParseNumber(std::string_view text);

// "1 run", "1,000 runs". The plural defaults to the noun and "s".
std::string Count(int64_t count, std::string_view noun, std::string_view plural = {});

// Bytes that are not UTF-8 become U+FFFD.
std::string ValidUtf8(std::string_view text);
// At most `characters` code points, ending in an ellipsis if any were cut.
std::string Shorten(std::string_view text, size_t characters);

// A name as the schemas restrict it: [a-z][a-z0-9_]*, with `_` for any other character.
std::string Identifier(std::string_view name);
// A record's metadata.name: lower-case words joined by `-`.
std::string Slug(std::string_view name);

// Without case and punctuation, as filters compare names.
std::string Fold(std::string_view name);
// "; did you mean 'a' or 'b'?", to end a message with, or "" if no name is near.
std::string DidYouMean(std::string_view wanted, std::span<const std::string> names);

}  // namespace kerneldb
