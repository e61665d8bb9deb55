#include "engine/system/spawn.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstddef>
#include <cstring>

#include "db/model/error.h"
#include "db/model/vectors.h"
#include "engine/system/cpus.h"

namespace kerneldb::engine {
namespace {

// Above every descriptor that a child is given.
constexpr int kFirstSpareDescriptor = 16;

std::vector<std::string> VariablesFor(const Command& command) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (!command.variables.contains(name)) variables.emplace_back(*entry);
  }
  for (const auto& [name, value] : command.variables) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

std::vector<char*> NullTerminated(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) pointers[i] = const_cast<char*>(texts[i].c_str());
  return pointers;
}

// setsid and setpgid then report success and do nothing, so tools that use them still work.
// SPEC_ALLOW keeps older kernels from slowing the process with speculation mitigations.
void ForbidLeavingGroup() {
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_setsid, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_setpgid, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
  };
  const sock_fprog program = {std::size(rules), rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
}

// Runs between fork and exec, so it may not allocate. descriptors[i] becomes i.
void PrepareChild(const Command& command, std::vector<int>& descriptors, pid_t parent) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  ForbidLeavingGroup();
  const rlimit no_core_file = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  if (!command.cpus.empty()) ConfineTo(command.cpus);
  for (int& number : descriptors) number = fcntl(number, F_DUPFD_CLOEXEC, kFirstSpareDescriptor);
  for (size_t i = 0; i < descriptors.size(); ++i) dup2(descriptors[i], i);
}

// The lifeline closes however its other end's owner dies. The watchdog has a name and a session of
// its own, so that what kills kerneldb by name or by group spares it.
[[noreturn]] void Watch(pid_t group, int lifeline) {
  setsid();
  prctl(PR_SET_NAME, "kdb-watchdog");
  dup2(lifeline, 0);
  if (syscall(SYS_close_range, 1, ~0U, 0) != 0) {
    for (int number = 1; number < 1024; ++number) close(number);
  }
  char byte;
  while (read(0, &byte, 1) < 0 && errno == EINTR) continue;
  kill(-group, SIGKILL);
  _exit(0);
}

}  // namespace

Pipe::Pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw Error("cannot open a pipe: {}", std::strerror(errno));
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

ProcessGroup::ProcessGroup(const Command& command, int output) {
  const std::vector<std::string> variables = VariablesFor(command);
  const std::vector<char*> envp = NullTerminated(variables);
  const std::vector<char*> argv = NullTerminated(command.arguments);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::vector<int> descriptors = {nothing.get(), output, output};
  Append(descriptors, command.descriptors);
  Pipe failure;
  Pipe lifeline;
  // Orphans in the group then become our children, and Destroy can wait for them.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);

  const pid_t parent = getpid();
  leader_ = fork();
  if (leader_ == 0) {
    const int report = fcntl(failure.writer.get(), F_DUPFD_CLOEXEC, kFirstSpareDescriptor);
    PrepareChild(command, descriptors, parent);
    execvpe(argv[0], argv.data(), envp.data());
    _exit(write(report, &errno, sizeof errno) < 0 ? 126 : 127);
  }
  if (leader_ > 0) {
    setpgid(leader_, leader_);
    watchdog_ = fork();
    if (watchdog_ == 0) Watch(leader_, lifeline.reader.get());
  }
  int cause = errno;
  lifeline_ = std::move(lifeline.writer);
  failure.writer = Descriptor();
  if (watchdog_ < 0 || read(failure.reader.get(), &cause, sizeof cause) > 0) {
    Destroy();
    throw Error("cannot start {}: {}", command.arguments[0], std::strerror(cause));
  }
}

void ProcessGroup::Signal(int signal) const { kill(-leader_, signal); }

void ProcessGroup::Destroy() const {
  if (leader_ < 0) return;
  Signal(SIGKILL);
  if (watchdog_ > 0) {
    kill(watchdog_, SIGKILL);
    waitpid(watchdog_, nullptr, 0);
  }
  while (waitpid(-leader_, nullptr, 0) > 0 || errno == EINTR) continue;
}

}  // namespace kerneldb::engine
