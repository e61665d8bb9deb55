#include "engine/system/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "engine/system/clock.h"
#include "engine/system/interrupt.h"
#include "engine/system/settings.h"

namespace kerneldb::engine {
namespace {

constexpr int kTickMilliseconds = 50;
constexpr int kMostTicksUnread = 10;
constexpr size_t kLogEndBytes = 64 * 1024;
constexpr double kNoDeadline = std::numeric_limits<double>::infinity();

int64_t OomKills() {
  return LeadingInteger(FieldOf(ReadSetting("/proc/vmstat"), "oom_kill")).value_or(0);
}

// statm starts with the size, the resident pages, and those of them that are shared.
int64_t PrivateBytes(pid_t id) {
  long resident = 0, shared = 0;
  std::sscanf(ReadSetting(fmt::format("/proc/{}/statm", id)).c_str(), "%*d %ld %ld", &resident,
              &shared);
  return (resident - shared) * sysconf(_SC_PAGESIZE);
}

}  // namespace

Process::Process(const Command& command, int64_t memory_limit)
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
    if (PrivateBytes(id()) > memory_limit_) Kill(ProcessState::kOutOfMemory);
    if (InterruptPending()) Signal(SIGKILL);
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

Completion RunToEnd(const Command& command, double timeout_seconds) {
  Process process(command);
  ProcessState state = process.Wait(timeout_seconds);
  for (; state.kind == ProcessState::kStopped; state = process.Wait(timeout_seconds)) {
    process.Signal(SIGCONT);
  }
  return {state, process.Log()};
}

}  // namespace kerneldb::engine
