// What the system says in variables, and in the files of /proc and /sys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/system/files.h"

namespace kerneldb::engine {

// Nothing if it is unset or blank.
std::optional<std::string> EnvironmentVariable(const char* name);

// A one-line file's text, or "".
std::string ReadSetting(const Path& path);
// In lines of "name: value", "name=value" or "name value", the first value for `name`, or "".
std::string FieldOf(std::string_view lines, std::string_view name);
// The number that `text` starts with, as in "123 kB".
std::optional<int64_t> LeadingInteger(std::string_view text);

}  // namespace kerneldb::engine
