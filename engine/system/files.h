// Where the runner's own files are, and reading those of /proc and /sys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace kerneldb::engine {

using Path = std::filesystem::path;

// Found relative to the program, which lies in PREFIX/bin or, for tests, anywhere below PREFIX.
Path LibraryFolder();  // PREFIX/lib/kerneldb
Path IncludeFolder();  // PREFIX/include

// The user's own, by the XDG rules. They may not exist yet.
Path CacheFolder();
Path StateFolder();

std::optional<std::string> TryReadFile(const Path& path);
// Throws an Error that names the file and the cause.
void WriteWholeFile(const Path& path, std::string_view content);

// A one-line file's text, or "".
std::string ReadSetting(const Path& path);
// In lines of "name: value", "name=value" or "name value", the first value for `name`, or "".
std::string FieldOf(std::string_view lines, std::string_view name);
// The number that `text` starts with, as in "123 kB".
std::optional<int64_t> LeadingInteger(std::string_view text);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace kerneldb::engine
