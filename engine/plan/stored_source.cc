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

bool IsRemembered(std::span<const SourceFile> files, const std::string& flags) {
  const std::string lines = TryReadFile(RememberedList()).value_or("");
  return lines.find(RememberedLine(files, flags)) != std::string::npos;
}

}  // namespace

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

StoredSource::StoredSource(std::span<const SourceFile> files, const std::string& flags,
                           bool trusted) {
  if (!trusted && !IsRemembered(files, flags)) {
    throw Error(
        "you have not run its source yourself; read it (`export RUN --source DIR`), then add "
        "--trust-source");
  }
  const std::vector<Path> places = PlacesOfSources(files);
  // The digest that was trusted leaves out the main file's path, which decides what it includes.
  if (!files.empty() && Path(files[0].path).has_parent_path()) {
    throw Error("its source names a file outside its own folder");
  }
  std::set<Path> folders;
  for (size_t i = 0; const SourceFile& file : files) {
    const Path path = folder_.path() / places[i++];
    std::error_code error;  // Writing reports it.
    create_directories(path.parent_path(), error);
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
