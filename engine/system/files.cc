#include "engine/system/files.h"

#include <fcntl.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <cstring>

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/system/descriptor.h"

namespace kerneldb::engine {
namespace {

Path Prefix() {
  const Path program = std::filesystem::read_symlink("/proc/self/exe");
  for (Path up = program.parent_path(); up.has_relative_path(); up = up.parent_path()) {
    if (is_directory(up / "lib/kerneldb")) return up;
  }
  throw Error("there is no lib/kerneldb beside {}; keep bin/, lib/ and include/ together",
              program.parent_path().string());
}

Path UserFolder(const char* variable, const char* under_home) {
  const char* folder = std::getenv(variable);
  if (folder != nullptr && *folder == '/') return Path(folder) / "kerneldb";
  const char* home = std::getenv("HOME");
  return Path(home != nullptr ? home : "/nonexistent") / under_home / "kerneldb";
}

}  // namespace

Path LibraryFolder() { return Prefix() / "lib/kerneldb"; }
Path IncludeFolder() { return Prefix() / "include"; }
Path CacheFolder() { return UserFolder("XDG_CACHE_HOME", ".cache"); }
Path StateFolder() { return UserFolder("XDG_STATE_HOME", ".local/state"); }

std::optional<std::string> TryReadFile(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return std::nullopt;
  std::string content;
  std::array<char, 16384> block;
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) return std::nullopt;
    content.append(block.data(), count);
  }
  return content;
}

void WriteWholeFile(const Path& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  do {
    const ssize_t count = file.get() < 0 ? -1 : write(file.get(), content.data(), content.size());
    if (count < 0) throw Error("{}: cannot write it: {}", path.string(), std::strerror(errno));
    content.remove_prefix(count);
  } while (!content.empty());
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

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "kerneldb-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw Error("{}: cannot make this folder: {}; set TMPDIR", name, std::strerror(errno));
  }
  path_ = std::filesystem::absolute(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace kerneldb::engine
