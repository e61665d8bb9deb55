#include "engine/implementation/sources.h"

#include <map>
#include <set>

#include "db/import/text_file.h"
#include "db/model/text.h"
#include "engine/system/folders.h"

namespace kerneldb::engine {
namespace {

void FollowQuotedIncludes(const Path& file, std::set<Path>& found) {
  if (!is_regular_file(file) || !found.insert(file).second) return;
  if (file.extension() == ".h" || file.extension() == ".cuh") {
    for (const char* extension : {".cc", ".cu"}) {
      FollowQuotedIncludes(Path(file).replace_extension(extension), found);
    }
  }
  for (const std::string& line : Split(ReadBytes(file), '\n')) {
    if (!line.starts_with("#include \"")) continue;
    for (const Path& folder : {file.parent_path(), LibraryFolder()}) {
      FollowQuotedIncludes((folder / Split(line, '"')[1]).lexically_normal(), found);
    }
  }
}

}  // namespace

std::vector<SourceFile> ReadSources(const Path& main, std::span<const Path> others) {
  const Path folder = absolute(main).lexically_normal().parent_path();
  std::map<std::string, Path> by_name;
  for (const Path& file : others) {
    if (!is_regular_file(file) || equivalent(file, main)) continue;
    by_name[absolute(file).lexically_normal().lexically_relative(folder)] = file;
  }
  std::vector<SourceFile> files = {{main.filename(), ReadBytes(main)}};
  for (const auto& [name, file] : by_name) files.push_back({name, ReadBytes(file)});
  return files;
}

std::vector<SourceFile> BuiltInSources(const Path& main) {
  std::set<Path> found;
  FollowQuotedIncludes(main, found);
  return ReadSources(main, std::vector(found.begin(), found.end()));
}

}  // namespace kerneldb::engine
