#include "engine/plan/old_files.h"

#include <algorithm>
#include <array>

#include "base/containers.h"
#include "base/error.h"
#include "base/git.h"
#include "base/machine.h"
#include "base/text.h"

namespace kerneldb::engine {
namespace {

// A compiler's option that names a header, or a folder of them.
struct HeaderOption {
  enum Kind { kFile, kFolder, kSystemFolder };

  std::string_view name;
  Kind kind;
};

constexpr std::array<HeaderOption, 9> kHeaderOptions = {{
    {"-I", HeaderOption::kFolder},
    {"-iquote", HeaderOption::kFolder},
    {"-isystem", HeaderOption::kSystemFolder},
    {"-idirafter", HeaderOption::kSystemFolder},
    {"-include", HeaderOption::kFile},
    {"-imacros", HeaderOption::kFile},
    // These are nvcc's long forms.
    {"--include-path", HeaderOption::kFolder},
    {"--system-include", HeaderOption::kSystemFolder},
    {"--pre-include", HeaderOption::kFile},
}};

// An empty entry means the working folder.
std::vector<std::string> FoldersIn(const char* variable) {
  const std::string list = EnvironmentVariable(variable).value_or("");
  if (list.empty()) return {};
  std::vector<std::string> folders = Split(list, ':');
  std::ranges::replace(folders, "", ".");
  return folders;
}

}  // namespace

const std::string& OldFiles::CheckOut(const Path& file) {
  const std::optional<std::string> top =
      AskGit(absolute(file).parent_path(), {"rev-parse", "--show-toplevel"});
  if (!top) throw Error("--against git:{}: {} is in no git repository", revision_, file.string());
  if (!commits_.contains(*top)) commits_[*top] = CopyRevision(*top, revision_, PlaceOf(*top));
  return commits_[*top];
}

Path OldFiles::PlaceOf(const Path& path) const {
  return folder_.path() / weakly_canonical(absolute(path)).relative_path();
}

std::vector<std::string> OldFiles::Redirect(const std::vector<std::string>& flags) const {
  std::vector<std::string> first, last;
  for (size_t i = 0; i < flags.size(); ++i) {
    const auto* option = std::ranges::find_if(
        kHeaderOptions, [&](const HeaderOption& each) { return flags[i].starts_with(each.name); });
    if (option == kHeaderOptions.end() || (flags[i] == option->name && i + 1 == flags.size())) {
      first.push_back(flags[i]);
      continue;
    }
    const std::string name(option->name);
    std::string path = flags[i] == name ? flags[++i] : flags[i].substr(name.size());
    if (path.starts_with('=')) path.erase(0, 1);
    const bool is_in_copy = !path.empty() && exists(PlaceOf(path));
    if (is_in_copy) Append(first, {name, PlaceOf(path)});
    if (option->kind == HeaderOption::kFile) {
      if (!is_in_copy) Append(first, {name, path});
    } else if (option->kind == HeaderOption::kFolder || is_in_copy || !IsTracked(path)) {
      // A compiler lists no system header, so NewerFileIn could not see into a new folder of them.
      Append(last, {name, path});
    }
  }
  for (const auto& [variable, option] : {std::pair("CPATH", "-I"),
                                         {"CPLUS_INCLUDE_PATH", "-isystem"},
                                         {"C_INCLUDE_PATH", "-isystem"}}) {
    for (const std::string& folder : FoldersIn(variable)) {
      if (exists(PlaceOf(folder))) Append(first, {option, PlaceOf(folder)});
    }
  }
  Append(first, last);
  return first;
}

std::map<std::string, std::string> OldFiles::Variables() const {
  const std::vector<std::string> today = FoldersIn("PYTHONPATH");
  std::vector<std::string> folders;
  for (const std::string& folder : today) {
    if (exists(PlaceOf(folder))) folders.push_back(PlaceOf(folder));
  }
  if (folders.empty()) return {};
  Append(folders, today);
  return {{"PYTHONPATH", Join(folders, ":")}};
}

bool OldFiles::AddUntracked(const Identity& today, const Identity& old) const {
  bool has_added = false;
  for (const SourceFile& file : today.files) {
    const Path path = today.main->parent_path() / file.path;
    const auto is_namesake = [&](const SourceFile& other) {
      const Path found = old.main->parent_path() / other.path;
      return found.filename() == path.filename() && IsInCopy(found) &&
             std::ranges::count(today.files, other.path, &SourceFile::path) == 0;
    };
    const Path place = PlaceOf(path);
    if (exists(place) || std::ranges::any_of(old.files, is_namesake) || IsTracked(path)) continue;
    create_directories(place.parent_path());
    ReplaceFile(place, file.content);
    has_added = true;
  }
  return has_added;
}

std::optional<Path> OldFiles::NewerFileIn(const Identity& old) const {
  for (const SourceFile& file : old.files) {
    Path path = weakly_canonical(old.main->parent_path() / file.path);
    if (IsInCopy(path) || TryReadFile(PlaceOf(path)) == file.content) continue;
    if (exists(PlaceOf(path)) || IsTracked(path)) return path;
  }
  return std::nullopt;
}

bool OldFiles::IsInCopy(const Path& path) const {
  return weakly_canonical(path).string().starts_with((canonical(folder_.path()) / "").string());
}

bool OldFiles::IsTracked(const Path& path) const {
  return !path.empty() && std::ranges::any_of(commits_, [&](const auto& commit) {
    return AskGit(commit.first, {"ls-files", "--error-unmatch", weakly_canonical(absolute(path))})
        .has_value();
  });
}

}  // namespace kerneldb::engine
