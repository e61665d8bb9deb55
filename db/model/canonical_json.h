// Canonical JSON (RFC 8785), the form in which records are hashed and signed.
//
// A value has exactly one such text: no white space, keys in order, and numbers as ECMAScript
// prints them. That is what lets kerneldb and KernelIndex, which is written in TypeScript, arrive
// at the same digests.
#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace kerneldb {

// Throws an Error if a number is NaN or infinite, since JSON has no way to write it.
std::string CanonicalJson(const Json& value);

// Writes the fewest digits that read back exactly. Throws an Error unless the value is finite.
std::string CanonicalNumber(double value);

// Writes the text with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string CanonicalString(std::string_view text);

// The same two, appended to `out`. Every stored run is hashed, so its text is written directly.
void AppendNumber(std::string& out, double value);
void AppendString(std::string& out, std::string_view text);

// The order of an object's keys, which is by UTF-16 code unit.
bool Utf16Less(std::string_view a, std::string_view b);

}  // namespace kerneldb
