#include "engine/rerun/stored_source.h"

#include <algorithm>
#include <set>

#include "db/model/error.h"
#include "engine/rerun/remembered.h"

namespace kerneldb::engine {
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
    WriteWholeFile(path, file.content);
    if (main_.empty()) {
      main_ = path;
      continue;
    }
    for (Path up = path; up != folder_.path();) folders.insert(up = up.parent_path());
  }
  for (const Path& folder : folders) include_flags_.push_back("-I" + folder.string());
}

}  // namespace kerneldb::engine
