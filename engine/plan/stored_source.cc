#include "engine/plan/stored_source.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/files.h"

namespace kerneldb::engine {
namespace {

Path RememberedList() { return StateFolder() / "sources"; }

std::string RememberedLine(std::span<const SourceFile> files, const std::string& flags) {
  return fmt::format("{} {}\n", SourceDigest(files).Text(), Digest::Of(flags).Text());
}

}  // namespace

bool IsRemembered(std::span<const SourceFile> files, const std::string& flags) {
  const std::string lines = TryReadFile(RememberedList()).value_or("");
  return lines.find(RememberedLine(files, flags)) != std::string::npos;
}

void RememberSource(std::span<const SourceFile> files, const std::string& flags) {
  if (IsRemembered(files, flags)) return;
  const std::string line = RememberedLine(files, flags);
  const Path list = RememberedList();
  // Failing to write only means that the user is asked for --trust-source later.
  std::error_code ignored;
  create_directories(list.parent_path(), ignored);
  const Descriptor file(open(list.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  std::ignore = write(file.get(), line.data(), line.size());
}

namespace {

constexpr int kMostParentFolders = 64;

// How many folders above the main file's the paths reach.
int ParentFolders(std::span<const SourceFile> files) {
  int most = 0;
  for (const SourceFile& file : files) {
    const Path path = Path(file.path).lexically_normal();
    const int parents = std::count(path.begin(), path.end(), "..");
    const bool is_main = &file == files.data();
    if (path.is_absolute() || !path.has_filename() || file.path.find('\0') != std::string::npos ||
        parents > kMostParentFolders || (is_main && path.has_parent_path())) {
      throw Error("its source names a file outside its own folder");
    }
    most = std::max(most, parents);
  }
  return most;
}

}  // namespace

StoredSource::StoredSource(std::span<const SourceFile> files, const std::string& flags,
                           bool trusted) {
  if (!trusted && !IsRemembered(files, flags)) {
    throw Error(
        "you have not run its source yourself; read it (`export RUN --source DIR`), then add "
        "--trust-source");
  }
  Path home = folder_.path();
  for (int i = ParentFolders(files); i > 0; --i) home /= "_";

  std::set<Path> folders;
  for (const SourceFile& file : files) {
    const Path path = (home / file.path).lexically_normal();
    std::error_code error;  // Writing reports it.
    create_directories(path.parent_path(), error);
    // Else a later file could replace one whose digest was trusted.
    if (exists(path, error)) throw Error("its source names one file twice");
    ReplaceFile(path, file.content);
    if (main_.empty()) {
      main_ = path;
      continue;
    }
    for (Path up = path; up != folder_.path();) folders.insert(up = up.parent_path());
  }
  for (const Path& folder : folders) include_flags_.push_back("-I" + folder.string());
}

}  // namespace kerneldb::engine
