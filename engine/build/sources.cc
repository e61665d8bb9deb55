#include "engine/build/sources.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/git.h"
#include "base/machine.h"
#include "base/text.h"
#include "db/kernelbench/module_reader.h"
#include "db/kernelbench/python.h"

namespace kerneldb::engine {
namespace {

void FollowQuotedIncludes(const Path& file, std::set<Path>& found) {
  if (!is_regular_file(file) || !found.insert(file).second) return;
  if (file.extension() == ".h" || file.extension() == ".cuh") {
    for (const char* extension : {".cc", ".cu"}) {
      FollowQuotedIncludes(Path(file).replace_extension(extension), found);
    }
  }
  for (const std::string& line : Split(ReadFile(file), '\n')) {
    if (!line.starts_with("#include \"")) continue;
    for (const Path& folder : {file.parent_path(), LibraryFolder()}) {
      FollowQuotedIncludes((folder / Split(line, '"')[1]).lexically_normal(), found);
    }
  }
}

}  // namespace

std::vector<SourceFile> ReadSources(const Path& main, std::span<const Path> others) {
  const Path folder = AbsoluteFolderOf(main);
  std::map<std::string, Path> by_name;
  for (const Path& file : others) {
    if (!is_regular_file(file) || equivalent(file, main)) continue;
    by_name[absolute(file).lexically_normal().lexically_relative(folder)] = file;
  }
  std::vector<SourceFile> files = {{main.filename(), ReadFile(main)}};
  for (const auto& [name, file] : by_name) files.push_back({name, ReadFile(file)});
  return files;
}

std::vector<SourceFile> BuiltInSources(const Path& main) {
  std::set<Path> found;
  FollowQuotedIncludes(main, found);
  return ReadSources(main, std::vector(found.begin(), found.end()));
}

namespace {

// Whose a user's source files are.
struct Origin {
  std::string project;
  std::optional<std::string> commit;
};

std::string UserName() {
  if (std::optional<std::string> name = EnvironmentVariable("USER")) return std::move(*name);
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_name : "user";
}

Origin FindOrigin(const Path& main, std::span<const SourceFile> files) {
  const Path folder = absolute(main).parent_path();
  const std::optional<std::string> top = AskGit(folder, {"rev-parse", "--show-toplevel"});
  if (!top) return {UserName()};

  Origin origin{Path(*top).filename()};
  std::vector<std::string> status = {"status", "--porcelain", "--ignored", "--untracked-files=all",
                                     "--"};
  for (const SourceFile& file : files) status.push_back(file.path);
  if (AskGit(folder, status) == "") {
    origin.commit = RecordableCommit(AskGit(folder, {"rev-parse", "--verify", "HEAD"}));
  }
  return origin;
}

}  // namespace

std::optional<std::string> RecordableCommit(const std::optional<std::string>& commit) {
  return commit && commit->size() == 40 ? commit : std::nullopt;
}

Identity UserIdentity(const Path& main, const Naming& naming, std::vector<SourceFile> files) {
  const Origin origin = naming.sample ? Origin() : FindOrigin(main, files);
  return {.entrant = naming.entrant.value_or(main.stem()),
          .project = naming.project.value_or(origin.project),
          .commit = origin.commit,
          .files = std::move(files),
          .sample = naming.sample,
          .main = main};
}

void RequireSameSources(const Path& main, std::span<const SourceFile> files) {
  for (const SourceFile& file : files) {
    RequireUnchanged(main.parent_path() / file.path, file.content);
  }
}

namespace {

// Returns the pieces of a module that may be import statements. To take too many costs little, and
// to miss one would leave a file out of the revision's digest.
std::vector<std::string> PossibleImports(const std::string& bytes) {
  std::vector<std::string> pieces = Split(bytes, '\n');
  try {
    // A statement may also take several lines, or follow another on its line.
    const std::string text = kernelbench::ModuleText(bytes);
    for (const python::LogicalLine& line : python::Tokenize(text)) {
      for (const python::Tokens statement : python::SplitAt(line.tokens, ";")) {
        const auto first = std::ranges::find_if(statement, [](const python::Token& token) {
          return token == "from" || token == "import";
        });
        if (first == statement.end()) continue;
        pieces.emplace_back(first->text.begin(), statement.back().text.end());
      }
    }
  } catch (const Error&) {
    return pieces;  // Python will say what is wrong with it, if anything is.
  }
  return pieces;
}

// The files in and below `folder` that an import statement may name. "from a import b" may mean
// a.py, a/__init__.py or a/b.py.
void FollowImports(const Path& file, const Path& folder, std::set<Path>& found) {
  std::error_code ignored;  // A word may be too long to name a file.
  if (!is_regular_file(file, ignored) || !found.insert(file).second) return;
  for (std::string line : PossibleImports(ReadFile(file, kernelbench::kMostModuleBytes))) {
    std::ranges::replace_if(
        line, [](char c) { return !python::IsWordCharacter(c) && c != '.'; }, ' ');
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
  ReadFile(file, kernelbench::kMostModuleBytes);  // A missing file is a mistake, and no run.
  std::set<Path> found;
  FollowImports(absolute(file), absolute(file).parent_path(), found);
  return ReadSources(file, std::vector(found.begin(), found.end()));
}

}  // namespace kerneldb::engine
