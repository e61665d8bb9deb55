// Canonical JSON (RFC 8785), the form in which records are hashed.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

namespace kerneldb {

// Only declared here. A .cc file that builds or reads one includes <nlohmann/json.hpp>.
using Json = nlohmann::json;

std::string CanonicalJson(const Json& value);

// The order of an object's keys there: by UTF-16 code unit.
bool Utf16Less(std::string_view a, std::string_view b);

// As ECMAScript prints it: the fewest digits that read back exactly. Throws unless finite.
std::string CanonicalNumber(double value);

// With its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string CanonicalString(std::string_view text);

}  // namespace kerneldb
