// Parses YAML 1.2, with its core schema and no tags of its own, into JSON.
#pragma once

#include <string_view>

#include "db/model/json.h"

namespace kerneldb {

inline constexpr size_t kMostYamlNodes = 1'000'000;  // After aliases are expanded.

// Several documents become a list. A key that a mapping has twice is an error. `name` is for
// messages.
Json ParseYaml(std::string_view text, std::string_view name);

}  // namespace kerneldb
