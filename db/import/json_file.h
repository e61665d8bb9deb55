// Parses JSON as other people's programs write it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "db/model/json.h"

namespace kerneldb {

inline constexpr size_t kMostNesting = 64;

// Takes NaN, Infinity and -Infinity, as Python or C write them. A key that an object has twice is
// an error, since one value would be lost. `name` is for messages.
Json ParseJson(std::string_view text, std::string_view name);
// `place` names the file and the line.
Json ParseJsonLine(std::string_view text, std::string_view place);

// These ignore the key's case, and find nothing in what is not an object.
const Json* Member(const Json& object, std::string_view key);
std::optional<std::string> TextMember(const Json& object, std::string_view key);
// Also from a number in quotes.
std::optional<double> NumberMember(const Json& object, std::string_view key);
// Also from 1, and "true" in quotes.
bool IsTrue(const Json& object, std::string_view key);
const Json& MemberOrNull(const Json& object, std::string_view key);

}  // namespace kerneldb
