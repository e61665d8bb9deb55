#include "engine/implementation/origin.h"

#include <pwd.h>
#include <unistd.h>

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/system/process.h"
#include "engine/system/settings.h"

namespace kerneldb::engine {
namespace {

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
  if (std::optional<std::string> name = EnvironmentVariable("USER")) return std::move(*name);
  const passwd* user = getpwuid(getuid());
  return user != nullptr ? user->pw_name : "user";
}

}  // namespace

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

}  // namespace kerneldb::engine
