#include "base/git.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/containers.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

namespace kerneldb {

// This does not use the Process class. That joins standard error to standard output, which would
// mix git's warnings into its answer, and it forks twice, which is slow once an import is large.
std::optional<std::string> AskGit(const Path& folder, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks", "--literal-pathspecs", "-c",
                                       "core.fsmonitor=false", "-C", folder.string()});
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) return std::nullopt;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const bool started = posix_spawnp(&child, "git", &actions, nullptr, argv.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(pipe[1]);

  std::string output;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(pipe[0], buffer.data(), buffer.size())) > 0;) {
    output.append(buffer.data(), count);
  }
  close(pipe[0]);
  int status = 0;
  if (!started || waitpid(child, &status, 0) != child || status != 0) return std::nullopt;
  return std::string(Trim(output));
}

bool IsInCheckout(const Path& file) {
  std::error_code ignored;
  for (Path path = std::filesystem::canonical(file, ignored); path.has_relative_path();) {
    path = path.parent_path();
    if (std::filesystem::exists(path / ".git", ignored)) return true;
  }
  return false;
}

std::optional<Time> LastCommitTime(const Path& file) {
  std::error_code error;
  const Path real = std::filesystem::canonical(file, error);
  if (error) return std::nullopt;
  const Path folder = real.parent_path();
  const std::string name = real.filename();
  const auto committed = AskGit(folder, {"rev-parse", "--verify", "HEAD:./" + name});
  if (!committed || committed != AskGit(folder, {"hash-object", "--no-filters", "--", name})) {
    return std::nullopt;
  }
  return ParseTime(AskGit(folder, {"log", "-1", "--no-show-signature", "--format=%cI", "--", name})
                       .value_or(""));
}

std::string CopyRevision(const Path& repository, const std::string& revision, const Path& folder) {
  constexpr double kLongestSeconds = 600;
  // In two steps, because a revision such as ":/text" takes all that follows for its own.
  std::optional<std::string> commit =
      AskGit(repository, {"rev-parse", "--verify", "--end-of-options", revision});
  if (commit) commit = AskGit(repository, {"rev-parse", "--verify", *commit + "^{commit}"});
  if (!commit || commit->starts_with('^')) {
    const bool is_shallow = AskGit(repository, {"rev-parse", "--is-shallow-repository"}) == "true";
    throw Error("{} has no commit '{}'{}", repository.string(), revision,
                is_shallow ? "; it is a shallow clone, so fetch more of its history" : "");
  }
  const TemporaryFolder scratch;
  const auto run = [&](const std::vector<std::string>& arguments) {
    CommandLine command{
        {"git", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-C", repository},
        {{"GIT_INDEX_FILE", scratch.path() / "index"}, {"GIT_LFS_SKIP_SMUDGE", "1"}}};
    Append(command.arguments, arguments);
    const Completion done = RunToEnd(command, kLongestSeconds);
    if (done.state.Succeeded()) return;
    throw Error("cannot copy {} at {}: {}", repository.string(), revision, Trim(done.output));
  };
  run({"read-tree", "--no-recurse-submodules", *commit});
  run({"checkout-index", "--all", "--force", "--prefix=" + (folder / "").string()});
  return *commit;
}

}  // namespace kerneldb
