// Reads JSON and YAML as other people's programs write them, within limits that bound the memory
// and time that a file can cost. Every fault is an Error that names the file, line and column.
//
// JSON that kerneldb writes and hashes is the business of db/model/canonical_json.h.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerneldb {

// It is only declared here, because its header is slow to compile. A .cc file that builds or reads
// one includes <nlohmann/json.hpp>.
using Json = nlohmann::json;

inline constexpr size_t kMostNesting = 64;
// A value takes up to 100 bytes of memory, and as little as 2 of a file.
inline constexpr size_t kMostJsonValues = 25'000'000;
inline constexpr size_t kMostYamlNodes = 1'000'000;  // After aliases are expanded.

// A JSON number is a double, which tells no larger integer from its neighbours.
inline constexpr int64_t kLargestInteger = (int64_t{1} << 53) - 1;
// Returns whether the number is whole, and no further than that from 0.
bool IsExactInteger(double number);

// Also takes NaN, Infinity and -Infinity, as Python or C write them. `name` is for messages.
//
// A key that an object has twice is an error, since one of its values would be lost. But if
// `may_repeat_keys` allows it for the object so far, the later key gains a kRepeatedKeyMark.
inline constexpr char kRepeatedKeyMark = '\x1f';
Json ParseJson(std::string_view text, std::string_view name,
               bool (*may_repeat_keys)(const Json& object) = nullptr);
// Parses one line of JSON Lines. `place` names the file and line. Its numbers must be finite, which
// saves a pass over every line, unless `takes_nan`.
Json ParseJsonLine(std::string_view text, std::string_view place, bool takes_nan = false);
// Returns the keys of the object that a line starts with, as far as any fault in it.
std::vector<std::string> LeadingKeys(std::string_view line);
// Empties a value. Its destructor would need memory to do that, and abort the program without.
void Dismantle(Json& value);
// Parses YAML 1.2 with its core schema and no other tags. Several documents become a list.
Json ParseYaml(std::string_view text, std::string_view name);

// These are for text that kerneldb wrote, or that need not be JSON at all. They are nlohmann's own
// parser and printer, which are reached only from here because they are slow to compile.
Json ParseStrictJson(std::string_view text);
// Returns a value that is_discarded() where that would throw.
Json TryParseJson(std::string_view text);
// Also drops whatever lies deeper than kMostNesting, so that nothing recurses into it.
Json TryParseShallowJson(std::string_view text);
// Returns it on one line, without spaces.
std::string CompactJson(const Json& value);
// A string as it is, and any other value as JSON.
std::string PlainText(const Json& value);

// These are for files that may have passed through other tools. They ignore the case of the key,
// and find nothing in what is not an object.
const Json* Member(const Json& object, std::string_view key);
const Json& MemberOrNull(const Json& object, std::string_view key);
std::optional<std::string> TextMember(const Json& object, std::string_view key);
// Also takes a number in quotes.
std::optional<double> NumberMember(const Json& object, std::string_view key);
// Also takes 1, and "true" in quotes.
bool IsTrue(const Json& object, std::string_view key);

template <class T, class Result = Json>
Result OrNull(const std::optional<T>& value) {
  return value ? Result(*value) : Result();
}

// A member of an object, as views of the text in which it was found.
struct RawMember {
  std::string_view parent;  // The key of the object that it is in; empty at the top.
  std::string_view key;
  std::string_view value;
};

// Finds the members of an object, down to `levels` deep, without parsing their values. Most of a
// catalog's line is unwanted or the same as the last line's, and parsing it would take most of an
// import. Returns false if `text` is not one object, though not every fault in a value is seen.
bool OutlineJson(std::string_view text, int levels, std::vector<RawMember>& members);

}  // namespace kerneldb
