#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <utility>

#include "base/error.h"
#include "base/machine.h"

namespace kerneldb {

namespace {

// Returns 0, or the cause of the failure as an errno.
int ReadInto(std::string& bytes, const Path& path, size_t limit) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) return errno;
  if (std::cmp_greater(status.st_size, limit)) return EFBIG;
  std::array<char, 1 << 14> block;
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) return errno;
    if (bytes.size() + count > limit) return EFBIG;
    bytes.append(block.data(), count);
  }
  return 0;
}

}  // namespace

std::string ReadFile(const Path& path, size_t limit) {
  std::string bytes;
  const int cause = ReadInto(bytes, path, limit);
  if (cause == 0) return bytes;
  const std::string name = path == "-" ? "standard input" : path.string();
  if (cause == EFBIG) throw Error("{}: larger than the limit of {} MiB", name, limit >> 20);
  throw Error("{}: {}", name, std::strerror(cause));
}

std::optional<std::string> TryReadFile(const Path& path) {
  std::string bytes;
  if (ReadInto(bytes, path, kMostDocumentBytes) != 0) return std::nullopt;
  return bytes;
}

void RequireUnchanged(const Path& path, std::string_view content) {
  if (TryReadFile(path) == content) return;
  throw Error("{} changed while kerneldb was using it; run the command again", path.string());
}

namespace {

bool IsSqliteFile(const Path& path) {
  constexpr std::string_view kMagic = "SQLite format 3";
  std::string start(kMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMagic;
}

}  // namespace

OutputFile::OutputFile(const Path& path) : path_(path) {
  std::error_code ignored;
  const bool is_regular = std::filesystem::is_regular_file(path, ignored);
  if (is_regular && IsSqliteFile(path)) {
    throw Error("{}: this is a database, and writing would destroy it; name another file",
                path.string());
  }
  if (is_regular) path_ = std::filesystem::canonical(path);
  if (is_regular || !std::filesystem::exists(path, ignored)) {
    draft_ = fmt::format("{}.{}.part", path_.string(), getpid());
  }
  file_ = std::fopen((draft_.empty() ? path_ : draft_).c_str(), "we");
  if (file_ == nullptr) Fail();
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) std::fclose(file_);
  if (!draft_.empty()) std::remove(draft_.c_str());
}

void OutputFile::Write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_) != text.size()) Fail();
}

void OutputFile::Commit() {
  if (std::fclose(std::exchange(file_, nullptr)) != 0) Fail();
  if (!draft_.empty() && std::rename(draft_.c_str(), path_.c_str()) != 0) Fail();
  draft_.clear();
}

void OutputFile::Fail() const {
  throw Error("{}: cannot write it: {}", path_.string(), std::strerror(errno));
}

void ReplaceFile(const Path& path, std::string_view content) {
  OutputFile file(path);
  file.Write(content);
  file.Commit();
}

Path AbsoluteFolderOf(const Path& file) { return absolute(file).lexically_normal().parent_path(); }

std::vector<Path> ListFolder(const Path& folder) {
  std::error_code error;
  std::vector<Path> paths(std::filesystem::directory_iterator(folder, error), {});
  if (error) throw Error("{}: cannot read this folder: {}", folder.string(), error.message());
  std::ranges::sort(paths);
  return paths;
}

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
  const Path named = EnvironmentVariable(variable).value_or("");
  if (named.is_absolute()) return named / "kerneldb";
  return Path(EnvironmentVariable("HOME").value_or("/nonexistent")) / under_home / "kerneldb";
}

}  // namespace

Path LibraryFolder() { return Prefix() / "lib/kerneldb"; }
Path IncludeFolder() { return Prefix() / "include"; }
Path CacheFolder() { return UserFolder("XDG_CACHE_HOME", ".cache"); }
Path StateFolder() { return UserFolder("XDG_STATE_HOME", ".local/state"); }

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "kerneldb-XXXXXX";
  if (error) throw Error("there is no folder for temporary files: {}; set TMPDIR", error.message());
  if (mkdtemp(name.data()) == nullptr) {
    throw Error("{}: cannot make this folder: {}; set TMPDIR", name, std::strerror(errno));
  }
  path_ = std::filesystem::absolute(name);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace kerneldb
