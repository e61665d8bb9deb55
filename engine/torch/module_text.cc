#include "engine/torch/module_text.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "db/import/kernelbench/module_reader.h"
#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/implementation/sources.h"

namespace kerneldb::engine {
namespace {

bool IsInPythonName(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

// The files in and below `folder` that an import statement may name. "from a import b" may mean
// a.py, a/__init__.py or a/b.py.
void FollowImports(const Path& file, const Path& folder, std::set<Path>& found) {
  if (!is_regular_file(file) || !found.insert(file).second) return;
  for (std::string line : Split(ReadBytes(file, kernelbench::kMostModuleBytes), '\n')) {
    std::ranges::replace_if(line, [](char c) { return !IsInPythonName(c) && c != '.'; }, ' ');
    std::vector<std::string> words = Split(line, ' ');
    std::erase(words, "");
    if (words.size() < 2 || (words[0] != "import" && words[0] != "from")) continue;
    const std::string package = words[0] == "from" ? words[1] + '.' : "";
    const Path start = package.starts_with('.') ? file.parent_path() : folder;
    for (const std::string& word : words) {
      Path path = start;
      for (const std::string& part : Split(package + word, '.')) {
        if (part.empty()) continue;
        path /= part;
        FollowImports(path / "__init__.py", folder, found);
        FollowImports(path.string() + ".py", folder, found);
      }
    }
  }
}

}  // namespace

std::vector<SourceFile> ModuleSources(const Path& file) {
  ReadBytes(file, kernelbench::kMostModuleBytes);  // A missing file is a mistake, and no run.
  std::set<Path> found;
  FollowImports(absolute(file), absolute(file).parent_path(), found);
  return ReadSources(file, std::vector(found.begin(), found.end()));
}

std::string ModuleStarter(const Path& model) {
  constexpr std::string_view kName = "Model";
  std::string text = kernelbench::ModuleText(ReadBytes(model, kernelbench::kMostModuleBytes));
  if (text.find("class Model") == std::string::npos) {
    throw Error("{}: it has no `class Model` to start from", model.string());
  }
  for (size_t at = 0; (at = text.find(kName, at)) != std::string::npos; at += kName.size()) {
    const bool is_whole =
        (at == 0 || !IsInPythonName(text[at - 1])) && !IsInPythonName(text[at + kName.size()]);
    if (is_whole) text.insert(at + kName.size(), "New");
  }
  return "# The operation's own module, to be made faster. Its weights change before every call,\n"
         "# so whatever depends on their values belongs in forward.\n" +
         text;
}

}  // namespace kerneldb::engine
