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

// Returns the import that a statement makes, on one line and with no space within a dotted name:
// "try: from a . b import c" gives " from a.b import c". Any other statement gives "".
std::string PlainImport(python::Tokens statement) {
  const auto is_keyword = [](const python::Token& token) {
    return token == "from" || token == "import";
  };
  std::string text;
  for (auto at = std::ranges::find_if(statement, is_keyword); at != statement.end(); ++at) {
    const bool continues_name =
        !text.empty() && !is_keyword(*at) && !is_keyword(at[-1]) && (*at == "." || at[-1] == ".");
    text.append(continues_name ? "" : " ").append(at->text);
  }
  return text;
}

bool NamesModulesInStrings(python::Tokens statement) {
  return std::ranges::any_of(statement, [](const python::Token& token) {
    return token == "import_module" || token == "__import__" || token == "__all__";
  });
}

// Returns lines that may be a module's imports. To take too many costs little, and to miss one
// would leave a file out of the revision's digest. The raw lines are among them, comments and all,
// because `rerun` must find every file of a stored revision again: the search may only ever widen.
std::vector<std::string> PossibleImports(const std::string& bytes) {
  std::vector<std::string> lines = Split(bytes, '\n');
  try {
    const std::string text = kernelbench::ModuleText(bytes);
    for (const python::LogicalLine& statement : python::Tokenize(text)) {
      lines.push_back(PlainImport(statement.tokens));
      if (!NamesModulesInStrings(statement.tokens)) continue;
      for (const python::Token& token : statement.tokens) {
        if (token.type != python::Token::Type::kString) continue;
        lines.push_back(fmt::format("import {}", token.text));
        lines.push_back(fmt::format("from . import {}", token.text));
      }
    }
  } catch (const Error&) {
    return lines;  // Python will say what is wrong with it, if anything is.
  }
  return lines;
}

// Returns where to look for `package`, such as "..tiles", which `file` imports. Each leading dot
// after the first leads one folder up, but never out of `top`. The folders on the way are returned
// too, since a stored revision may hold a namesake from one of them.
std::vector<Path> StartsOfImport(std::string_view package, const Path& file, const Path& top) {
  if (!package.starts_with('.')) return {top};
  std::vector<Path> starts = {file.parent_path()};
  for (; package.starts_with("..") && starts.back() != top; package.remove_prefix(1)) {
    starts.push_back(starts.back().parent_path());
  }
  return starts;
}

// Returns the files that `name` may stand for. "a.b" may mean a.py, a/__init__.py, a/b.py or
// a/b/__init__.py.
std::vector<Path> FilesOfDottedName(Path folder, const std::string& name) {
  std::vector<Path> files;
  for (const std::string& part : Split(name, '.')) {
    if (part.empty()) continue;
    folder /= part;
    files.push_back(folder / "__init__.py");
    files.emplace_back(folder.string() + ".py");
  }
  return files;
}

// Adds `file` to `found`, with the files in and below `folder` that it may import, and theirs.
void FollowImports(const Path& file, const Path& folder, std::set<Path>& found) {
  std::error_code ignored;  // A word may be too long to name a file.
  if (!is_regular_file(file, ignored) || !found.insert(file).second) return;
  for (std::string line : PossibleImports(ReadFile(file, kernelbench::kMostModuleBytes))) {
    std::ranges::replace_if(
        line, [](char c) { return !python::IsWordCharacter(c) && c != '.'; }, ' ');
    std::vector<std::string> words = Split(line, ' ');
    std::erase(words, "");
    if (words.size() < 2 || (words[0] != "import" && words[0] != "from")) continue;
    const std::string package = words[0] == "from" ? words[1] : "";
    for (const Path& start : StartsOfImport(package, file, folder)) {
      for (const std::string& word : words) {
        for (const Path& each : FilesOfDottedName(start, fmt::format("{}.{}", package, word))) {
          FollowImports(each, folder, found);
        }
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
