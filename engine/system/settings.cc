#include "engine/system/settings.h"

#include <charconv>
#include <cstdlib>

#include "db/model/text.h"
#include "engine/system/files.h"

namespace kerneldb::engine {

std::optional<std::string> EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || Trim(value).empty()) return std::nullopt;
  return value;
}

std::string ReadSetting(const Path& path) {
  return std::string(Trim(TryReadFile(path).value_or("")));
}

std::string FieldOf(std::string_view lines, std::string_view name) {
  for (const std::string& line : Split(lines, '\n')) {
    if (!line.starts_with(name)) continue;
    const std::string_view rest = std::string_view(line).substr(name.size());
    const std::string_view value = Trim(rest);
    if (value.starts_with(':') || value.starts_with('=')) return std::string(Trim(value.substr(1)));
    // Only a number follows a bare space, or "model" would match "model name : ...".
    if (rest.starts_with(' ') && LeadingInteger(value)) return std::string(value);
  }
  return "";
}

std::optional<int64_t> LeadingInteger(std::string_view text) {
  int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return {};
  return value;
}

}  // namespace kerneldb::engine
