#include "engine/implementation/sources.h"

#include <fcntl.h>
#include <pwd.h>

#include <cstdlib>
#include <set>

#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/system/process.h"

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

// What git prints, or nothing if it fails or is not installed.
std::optional<std::string> Git(const Path& folder, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks", "--literal-pathspecs", "-c",
                                       "core.fsmonitor=false", "-C", folder});
  try {
    const Completion done = RunToEnd({arguments}, 30);
    if (done.state.Succeeded()) return std::string(Trim(done.output));
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string UserName() {
  const char* name = std::getenv("USER");
  if (name != nullptr && *name != '\0') return name;
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_name : "user";
}

Path RememberedList() { return StateFolder() / "sources"; }

std::string RememberedLine(std::span<const SourceFile> files, const std::string& flags) {
  return fmt::format("{} {}\n", SourceDigest(files).Text(), Digest::Of(flags).Text());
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

Origin FindOrigin(const Path& main, std::span<const SourceFile> files) {
  const Path folder = absolute(main).parent_path();
  const std::optional<std::string> top = Git(folder, {"rev-parse", "--show-toplevel"});
  if (!top) return {UserName()};

  Origin origin{Path(*top).filename()};
  std::vector<std::string> status = {"status", "--porcelain", "--ignored", "--untracked-files=all",
                                     "--"};
  for (const SourceFile& file : files) status.push_back(file.path);
  if (Git(folder, status) == "") origin.commit = Git(folder, {"rev-parse", "--verify", "HEAD"});
  // Records have no place for the longer ids of a SHA-256 repository.
  if (origin.commit && origin.commit->size() != 40) origin.commit.reset();
  return origin;
}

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

}  // namespace kerneldb::engine
