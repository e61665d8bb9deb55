// Strings: cutting and joining them, UTF-8, the spellings of names, base64 and shell quoting.
//
// Nothing here depends on the locale, because many of the results end up in digests, which must be
// the same on every machine. Only ASCII letters have a case.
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
// Keeps empty parts, so the result always has at least one.
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(std::span<const std::string> parts, std::string_view separator);

// These return nothing unless the whole of `text` is the number.
std::optional<int64_t> ParseInteger(std::string_view text);
std::optional<double> ParseNumber(std::string_view text);

// Gives "1 run" or "1,000 runs". The plural defaults to the noun with an "s".
std::string Count(int64_t count, std::string_view noun, std::string_view plural = {});

bool IsUtf8(std::string_view text);
// Replaces each byte that is not part of a UTF-8 character with U+FFFD.
std::string ValidUtf8(std::string_view text);
// Cuts `text` to at most `characters` code points, the last an ellipsis if any were cut.
std::string Shorten(std::string_view text, size_t characters);

// Spells a name as the schemas require of an axis or a unit: [a-z][a-z0-9_]*, with `_` for any
// other character.
std::string Identifier(std::string_view name);
// Spells a name as the schemas require of a record's: lower-case words joined by `-`.
std::string Slug(std::string_view name);
// Drops case and punctuation, so that what a user types matches however a name is written.
std::string Fold(std::string_view name);
// Returns text that sorts as people do, with "M = 64" before "M = 128".
std::string NaturalKey(std::string_view text);
// Returns "; did you mean 'a' or 'b'?" to end a message with, or "" if no name is near.
std::string DidYouMean(std::string_view wanted, std::span<const std::string> names);

// Uses the standard alphabet and padding, on one line.
std::string ToBase64(std::string_view bytes);
// Returns nothing unless `text` is exactly what ToBase64 would write, so that signed bytes have
// one spelling.
std::optional<std::string> FromBase64(std::string_view text);

// Splits at white space, with quotes and backslashes as in a shell. Nothing is expanded. Throws a
// UsageError if a quote is not closed.
std::vector<std::string> SplitWords(std::string_view text);
// Returns a line that a shell, or SplitWords, reads back as these words.
std::string JoinWords(const std::vector<std::string>& words);

}  // namespace kerneldb
