// Reading a file, replacing one, and the folders that kerneldb keeps things in.
//
// These deal in bytes. A file that a person or another program wrote goes through text_file.h too.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kerneldb {

using Path = std::filesystem::path;

// A file descriptor that closes itself. It is inline because the workers use it.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  int number_ = -1;
};

// The most that is read into memory at once, unless a caller says otherwise.
inline constexpr size_t kMostDocumentBytes = size_t{256} << 20;

// Reads a whole file, or standard input for "-". Throws an Error that names the file and the cause
// if it cannot, or if there is more than `limit`, a whole number of MiB.
std::string ReadFile(const Path& path, size_t limit = kMostDocumentBytes);
// Returns nothing where ReadFile would throw. It is for files that may well be missing.
std::optional<std::string> TryReadFile(const Path& path);
// Throws an Error unless the file still has `content`. A record names a source by its digest, so a
// file that was edited after it was read must not be the one that runs.
void RequireUnchanged(const Path& path, std::string_view content);

// A file that appears whole or not at all. It is written under another name and renamed by Commit,
// so a failure or a full disk leaves any earlier file as it was. Every method throws an Error.
class OutputFile {
 public:
  // Refuses to replace a SQLite file, because `-o` and `--db` are easily mixed up.
  explicit OutputFile(const Path& path);
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  void Write(std::string_view text);
  void Commit();

 private:
  [[noreturn]] void Fail() const;

  Path path_;
  Path draft_;  // Empty for a device or pipe, which is written in place.
  std::FILE* file_ = nullptr;
};

// Writes an OutputFile in one step.
void ReplaceFile(const Path& path, std::string_view content);

// Returns the absolute path of the folder that a file is in, without "." or "..".
Path AbsoluteFolderOf(const Path& file);
// Returns the paths of what a folder holds, in order. Throws an Error if it cannot be read.
std::vector<Path> ListFolder(const Path& folder);

// A new folder, which is removed with all that it holds when this object goes.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

// The installation's folders. They are found relative to the program, which lies in PREFIX/bin or,
// if it is a test, anywhere below PREFIX. So an installation can be moved as a whole.
Path LibraryFolder();  // PREFIX/lib/kerneldb
Path IncludeFolder();  // PREFIX/include

// The user's own folders, by the XDG rules. They may not exist yet.
Path CacheFolder();
Path StateFolder();

}  // namespace kerneldb
