#include "base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstring>

#include "base/confinement.h"
#include "base/containers.h"
#include "base/error.h"
#include "base/fork_server.h"
#include "base/machine.h"
#include "base/text.h"
#include "base/time.h"

namespace kerneldb {
namespace {

std::atomic<int> pending_signal = 0;

}  // namespace

void CatchInterrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Under nohup.
    action.sa_handler = [](int number) { pending_signal = number; };
    action.sa_flags = SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0);
    sigaction(signal, &action, nullptr);
  }
}

void ThrowIfInterrupted() {
  if (pending_signal != 0) throw Interrupted{pending_signal};
}

namespace {

// Above every descriptor that a child is given.
constexpr int kFirstSpareDescriptor = 16;

std::vector<std::string> VariablesFor(const CommandLine& command) {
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

// Runs between fork and exec, so it may not allocate. descriptors[i] becomes i.
void PrepareChild(const CommandLine& command, std::vector<int>& descriptors, pid_t parent) {
  setpgid(0, 0);
  // This signal comes when the starting thread ends, which a fork server may outlive.
  if (!command.is_trusted) prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  const rlimit no_core_file = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  if (!command.is_trusted) ConfineForGood(command.cpus);
  for (int& number : descriptors) number = fcntl(number, F_DUPFD_CLOEXEC, kFirstSpareDescriptor);
  for (size_t i = 0; i < descriptors.size(); ++i) dup2(descriptors[i], i);
}

// While there are groups, their orphans become our children, so that Destroy can wait for them.
void CountGroups(int change) {
  static std::mutex mutex;
  static int groups = 0, was_reaper = 0;
  const std::lock_guard lock(mutex);
  if (groups == 0) prctl(PR_GET_CHILD_SUBREAPER, &was_reaper);
  groups += change;
  prctl(PR_SET_CHILD_SUBREAPER, groups > 0 ? 1 : was_reaper);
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

std::vector<pid_t> ThreadsOf(pid_t process) {
  std::vector<pid_t> threads;
  std::error_code gone;
  for (const Path& task :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process), gone)) {
    threads.push_back(std::stoi(task.filename()));
  }
  return threads;
}

Pipe::Pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    throw MachineError("cannot open a pipe: {}", std::strerror(errno));
  }
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

SocketPair::SocketPair(int type) {
  int ends[2];
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) {
    throw MachineError("cannot open a pipe: {}", std::strerror(errno));
  }
  ours = Descriptor(ends[0]);
  theirs = Descriptor(ends[1]);
}

ProcessGroup::ProcessGroup(const CommandLine& command, int output) {
  CountGroups(+1);
  try {
    if (command.servers) {
      leader_ = command.servers->Fork(command, output);
      StartWatchdog();
    } else {
      Execute(command, output);
    }
  } catch (...) {
    Destroy();
    throw;
  }
}

void ProcessGroup::Execute(const CommandLine& command, int output) {
  const std::vector<std::string> variables = VariablesFor(command);
  const std::vector<char*> envp = NullTerminated(variables);
  const std::vector<char*> argv = NullTerminated(command.arguments);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::vector<int> descriptors = {nothing.get(), output, output};
  Append(descriptors, command.descriptors);
  Pipe failure;

  const pid_t parent = getpid();
  leader_ = fork();
  if (leader_ == 0) {
    const int report = fcntl(failure.writer.get(), F_DUPFD_CLOEXEC, kFirstSpareDescriptor);
    PrepareChild(command, descriptors, parent);
    execvpe(argv[0], argv.data(), envp.data());
    _exit(write(report, &errno, sizeof errno) < 0 ? 126 : 127);
  }
  int cause = errno;
  if (leader_ > 0) {
    setpgid(leader_, leader_);
    StartWatchdog();
  }
  failure.writer = Descriptor();
  if (leader_ < 0 || read(failure.reader.get(), &cause, sizeof cause) > 0) {
    throw MachineError("cannot start {}: {}", command.arguments[0], std::strerror(cause));
  }
}

void ProcessGroup::StartWatchdog() {
  Pipe lifeline;
  watchdog_ = fork();
  if (watchdog_ == 0) Watch(leader_, lifeline.reader.get());
  if (watchdog_ < 0) throw MachineError("cannot start a process: {}", std::strerror(errno));
  lifeline_ = std::move(lifeline.writer);
}

void ProcessGroup::Signal(int signal) const { kill(-leader_, signal); }

void ProcessGroup::Destroy() const {
  if (leader_ > 0) Signal(SIGKILL);
  if (watchdog_ > 0) {
    kill(watchdog_, SIGKILL);
    waitpid(watchdog_, nullptr, 0);
  }
  while (leader_ > 0 && (waitpid(-leader_, nullptr, 0) > 0 || errno == EINTR)) continue;
  CountGroups(-1);
}

namespace {

constexpr int kTickMilliseconds = 50;
constexpr int kMostTicksUnread = 10;
constexpr size_t kLogEndBytes = 64 * 1024;
constexpr double kNoDeadline = std::numeric_limits<double>::infinity();

int64_t OomKills() {
  return LeadingInteger(FieldOf(ReadSetting("/proc/vmstat"), "oom_kill")).value_or(0);
}

struct ResidentBytes {
  int64_t all;
  int64_t shared;  // Its program and libraries too.
};

ResidentBytes ResidentBytesOf(pid_t process) {
  long all = 0, shared = 0;
  std::sscanf(ReadSetting(fmt::format("/proc/{}/statm", process)).c_str(), "%*d %ld %ld", &all,
              &shared);
  return {all * sysconf(_SC_PAGESIZE), shared * sysconf(_SC_PAGESIZE)};
}

// In smaps, each mapping has a line "start-end rw-s ... name", and then lines such as "Rss: 8 kB".
int64_t OwnSharedBytesOf(pid_t process) {
  int64_t kilobytes = 0;
  bool counts = false;
  for (const std::string& line : Split(ReadSetting(fmt::format("/proc/{}/smaps", process)), '\n')) {
    char sharing = 0;
    if (std::sscanf(line.c_str(), "%*x-%*x %*3c%c", &sharing) == 1) {
      counts = sharing == 's' && line.find(kLentMemoryName) == std::string::npos;
    } else if (counts) {
      kilobytes += LeadingInteger(FieldOf(line, "Rss")).value_or(0);
    }
  }
  return 1024 * kilobytes;
}

}  // namespace

int64_t Process::PrivateBytes() const {
  const auto [all, shared] = ResidentBytesOf(id());
  return all - shared;
}

// Reading smaps walks the page tables, which would disturb a timing. So it is done only when the
// answer matters, and may have changed.
bool Process::IsOverMemoryLimit() {
  const auto [all, shared] = ResidentBytesOf(id());
  if (all <= memory_limit_) return false;
  if (std::exchange(counted_at_shared_bytes_, shared) != shared) {
    own_shared_bytes_ = OwnSharedBytesOf(id());
  }
  return all - shared + own_shared_bytes_ > memory_limit_;
}

Process::Process(const CommandLine& command, int64_t memory_limit)
    : group_(command, output_.writer.get()),
      memory_limit_(memory_limit),
      earlier_oom_kills_(OomKills()),
      seconds_left_(kNoDeadline) {
  fcntl(output_.reader.get(), F_SETFL, O_NONBLOCK);
  // If the system runs out of memory first, it should choose the child as well.
  const Descriptor score(
      open(fmt::format("/proc/{}/oom_score_adj", id()).c_str(), O_WRONLY | O_CLOEXEC));
  std::ignore = write(score.get(), "1000", 4);
  monitor_ = std::thread([this] { Monitor(); });
}

Process::~Process() {
  quit_.writer = Descriptor();
  monitor_.join();
}

ProcessState Process::Wait(double timeout_seconds) {
  seconds_left_ = timeout_seconds;
  ticks_unread_ = 0;
  siginfo_t info = {};
  while (waitid(P_PID, id(), &info, WEXITED | WSTOPPED | WNOWAIT) != 0 && errno == EINTR) continue;
  seconds_left_ = kNoDeadline;
  ThrowIfInterrupted();
  if (info.si_code == CLD_STOPPED) return {ProcessState::kStopped};
  if (info.si_code == CLD_EXITED) return {ProcessState::kExited, info.si_status};
  if (info.si_status != SIGKILL) return {ProcessState::kSignalled, info.si_status};
  if (kill_reason_ == ProcessState::kSignalled && OomKills() > earlier_oom_kills_) {
    return {ProcessState::kOutOfMemory};
  }
  return {kill_reason_, SIGKILL};
}

bool Process::HasEnded() const {
  siginfo_t info = {};
  return waitid(P_PID, id(), &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

void Process::Monitor() {
  std::array<pollfd, 2> ready = {{{output_.reader.get(), POLLIN}, {quit_.reader.get(), POLLIN}}};
  for (double last_tick = Seconds(); ready[1].revents == 0;) {
    poll(ready.data(), ready.size(), kTickMilliseconds);
    if (ready[0].revents != 0) Drain();
    const double elapsed = Seconds() - last_tick;
    if (elapsed * 1000 < kTickMilliseconds) continue;
    last_tick += elapsed;
    pollfd awaited = {awaited_, POLLIN};
    if (poll(&awaited, 1, 0) > 0) {
      if (++ticks_unread_ == kMostTicksUnread) Signal(SIGSTOP);
      if (ticks_unread_ <= kMostTicksUnread) continue;
    }
    // A much longer tick means that we were suspended, and probably the child too.
    seconds_left_ -= std::min(elapsed, 0.25);
    if (seconds_left_ < 0) Kill(ProcessState::kTimedOut);
    if (IsOverMemoryLimit()) Kill(ProcessState::kOutOfMemory);
    if (pending_signal != 0) Signal(SIGKILL);
  }
}

void Process::Kill(ProcessState::Kind reason) {
  if (kill_reason_ == ProcessState::kSignalled) kill_reason_ = reason;
  Signal(SIGKILL);
}

// One read empties the pipe, and a child that never stops printing cannot hold us here.
void Process::Drain() {
  const std::lock_guard lock(log_mutex_);
  std::array<char, 64 * 1024> block;
  const ssize_t count = read(output_.reader.get(), block.data(), block.size());
  if (count > 0) log_.append(block.data(), count);
  if (log_.size() <= 2 * kLogEndBytes) return;
  const size_t excess = log_.size() - 2 * kLogEndBytes;
  log_.erase(kLogEndBytes, excess);
  dropped_bytes_ += excess;
}

std::string Process::Log() {
  Drain();
  const std::lock_guard lock(log_mutex_);
  if (dropped_bytes_ == 0) return log_;
  return fmt::format("{}\n[{} bytes left out]\n{}", log_.substr(0, kLogEndBytes), dropped_bytes_,
                     log_.substr(kLogEndBytes));
}

Completion RunToEnd(const CommandLine& command, double timeout_seconds) {
  Process process(command);
  ProcessState state = process.Wait(timeout_seconds);
  for (; state.kind == ProcessState::kStopped; state = process.Wait(timeout_seconds)) {
    process.Signal(SIGCONT);
  }
  return {state, process.Log()};
}

ProcessState RunInForeground(const CommandLine& command) {
  const std::vector<std::string> variables = VariablesFor(command);
  const std::vector<char*> envp = NullTerminated(variables);
  const std::vector<char*> argv = NullTerminated(command.arguments);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int cause = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), envp.data());
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) throw MachineError("cannot start {}: {}", argv[0], std::strerror(cause));

  struct sigaction ignore = {}, earlier = {};
  ignore.sa_handler = SIG_IGN;
  sigaction(SIGINT, &ignore, &earlier);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (pending_signal != 0) kill(child, pending_signal);
    std::this_thread::sleep_for(std::chrono::milliseconds(kTickMilliseconds));
  }
  sigaction(SIGINT, &earlier, nullptr);
  ThrowIfInterrupted();
  if (WIFEXITED(status)) return {ProcessState::kExited, WEXITSTATUS(status)};
  if (WTERMSIG(status) == SIGINT) throw Interrupted{SIGINT};
  return {ProcessState::kSignalled, WTERMSIG(status)};
}

const Completion& Probes::AskCommand(const CommandLine& command) {
  constexpr double kProbeSeconds = 120;
  const std::pair key(command.arguments, command.variables);
  if (!answers_.contains(key)) answers_.emplace(key, RunToEnd(command, kProbeSeconds));
  return answers_.at(key);
}

}  // namespace kerneldb
