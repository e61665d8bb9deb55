// Writes an implementation's stored source into a folder.

#include "base/error.h"
#include "base/files.h"
#include "db/bundle/bundle.h"
#include "db/model/facts.h"

namespace kerneldb::bundle {
namespace {

namespace fs = std::filesystem;

void RequireVacant(fs::path path, const fs::path& place, const std::string& content) {
  for (const fs::path& part : place) {
    if (fs::is_symlink(path /= part)) {
      throw Error("{}: this is a link; name an empty folder", path.string());
    }
  }
  if (fs::exists(path) && (!fs::is_regular_file(path) || ReadFile(path) != content)) {
    throw Error("{}: it exists, with other content; name an empty folder", path.string());
  }
}

}  // namespace

std::vector<fs::path> WriteSource(const Implementation& implementation, const fs::path& folder) {
  const std::vector<SourceFile>& files = implementation.files;
  if (files.empty()) {
    throw Error(
        "the source of {} is not in this database; `kerneldb run` stores the source of "
        "what it measures, and bundles and merges carry it",
        TitleOf(implementation.record));
  }
  if (SourceDigest(files) != ReadImplementation(implementation.record).source) {
    throw Error("the stored source does not match its digest; run `kerneldb verify`");
  }
  std::vector<fs::path> paths = PlacesOfSources(files);
  for (size_t i = 0; i < files.size(); ++i) RequireVacant(folder, paths[i], files[i].content);
  for (size_t i = 0; i < files.size(); ++i) {
    paths[i] = folder / paths[i];
    std::error_code error;
    fs::create_directories(paths[i].parent_path(), error);
    if (error) {
      throw Error("{}: cannot make this folder: {}", paths[i].parent_path().string(),
                  error.message());
    }
    ReplaceFile(paths[i], files[i].content);
  }
  return paths;
}

}  // namespace kerneldb::bundle
