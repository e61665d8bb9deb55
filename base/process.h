// Child processes that run code which cannot be trusted to end, and the interrupts that end them.
//
// A kernel or a compiler may hang, fork, print for ever or eat all memory. So each child leads a
// process group that its members cannot leave, a thread watches its time, memory and output, and
// the whole group dies with this process, however that ends.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/files.h"

namespace kerneldb {

// Thrown after Ctrl-C or a scheduler's signal. It is no Error, so that no handler mistakes it for
// the failure of the work in hand.
struct Interrupted {
  int signal;
};

// From now on the first SIGINT, SIGTERM or SIGHUP is only noted, and a second Ctrl-C ends the
// program. Signals belong to the whole process, so only a program calls this, never a library.
void CatchInterrupts();
void ThrowIfInterrupted();

class ForkServers;

struct CommandLine {
  std::vector<std::string> arguments;            // The first is looked for on the PATH.
  std::map<std::string, std::string> variables;  // These are set on top of our own.
  std::vector<int> cpus;                         // All that it can ever use. Empty: inherit ours.
  std::vector<int> descriptors;                  // These become the child's 3, 4 and so on.
  // It is one of our own programs. So it is not confined, and may run set-user-ID programs.
  bool is_trusted = false;

  // With these, the arguments and variables are those of a fork server, and the process is a copy
  // of that server which is given the `order`. See fork_server.h.
  std::shared_ptr<ForkServers> servers;
  std::string order;
};

struct Pipe {
  Pipe();

  Descriptor reader;
  Descriptor writer;
};

struct SocketPair {
  explicit SocketPair(int type);

  Descriptor ours;
  Descriptor theirs;
};

// A process group that is killed when this object is destroyed or, by a watchdog process, when we
// die without destroying it.
class ProcessGroup {
 public:
  // `output` becomes standard output and error. Throws an Error if the program cannot start.
  ProcessGroup(const CommandLine& command, int output);
  ProcessGroup(const ProcessGroup&) = delete;
  ~ProcessGroup() { Destroy(); }

  // Wait for it only with WNOWAIT, which keeps the id from being given to another process.
  pid_t leader() const { return leader_; }
  void Signal(int signal) const;

 private:
  void Execute(const CommandLine& command, int output);
  void StartWatchdog();
  void Destroy() const;

  pid_t leader_ = -1;
  pid_t watchdog_ = -1;
  Descriptor lifeline_;
};

// Returns the main thread first, and the others in the order in which they were started. A process
// that is gone has none.
std::vector<pid_t> ThreadsOf(pid_t process);

struct ProcessState {
  enum Kind { kStopped, kExited, kSignalled, kTimedOut, kOutOfMemory };

  Kind kind;
  int number = 0;  // The exit status, or the signal.

  bool Succeeded() const { return kind == kExited && number == 0; }
};

// A memory file with this name is ours, and does not count against a child that maps it.
inline constexpr const char* kLentMemoryName = "kerneldb-tensors";

// A ProcessGroup under watch: its output is kept, and its time and memory are limited.
class Process {
 public:
  // `memory_limit` is on the process's own memory, private or shared, but not on what we lend it.
  explicit Process(const CommandLine& command,
                   int64_t memory_limit = std::numeric_limits<int64_t>::max());
  ~Process();

  // Returns when it stops or ends, or has been killed for passing a limit. Time that we spend
  // suspended does not count. Throws Interrupted.
  ProcessState Wait(double timeout_seconds);

  // Makes sure that Wait ends once `descriptor` has something to read, by stopping the process if
  // it has not stopped itself: a SIGCONT from elsewhere, as when a job resumes, can undo that.
  void StopWhenReadable(int descriptor) { awaited_ = descriptor; }

  void Signal(int signal) const { group_.Signal(signal); }
  pid_t id() const { return group_.leader(); }
  bool HasEnded() const;
  // Returns the resident memory that it does not share.
  int64_t PrivateBytes() const;

  // Returns standard output and error so far; if they are long, only their start and their end.
  std::string Log();

 private:
  void Monitor();
  bool IsOverMemoryLimit();
  void Drain();
  void Kill(ProcessState::Kind reason);

  Pipe output_;
  Pipe quit_;
  ProcessGroup group_;
  const int64_t memory_limit_;
  const int64_t earlier_oom_kills_;
  // The bytes of its own shared mappings, and all its shared bytes when those were last counted.
  int64_t own_shared_bytes_ = 0;
  int64_t counted_at_shared_bytes_ = 0;
  std::atomic<int> awaited_ = -1;
  std::atomic<int> ticks_unread_ = 0;
  std::atomic<double> seconds_left_;
  std::atomic<ProcessState::Kind> kill_reason_ = ProcessState::kSignalled;
  std::mutex log_mutex_;
  std::string log_;
  int64_t dropped_bytes_ = 0;
  std::thread monitor_;
};

struct Completion {
  ProcessState state;
  std::string output;
};

// Throws an Error only if the program cannot start.
Completion RunToEnd(const CommandLine& command, double timeout_seconds);

// Runs a program that the user named and works with, such as a debugger. It has our terminal, with
// Ctrl-C, and none of a Process's limits. What it prints goes to standard error.
ProcessState RunInForeground(const CommandLine& command);

// Remembers the answers of programs that describe the machine: a compiler's version, what a Python
// has installed, a GPU's free memory. Asking can take seconds and a sweep asks again and again, but
// the answers change with time. So each request has a Probes of its own, which goes with it.
class Probes {
 public:
  // Runs the program, the first time that it is asked for. Throws as RunToEnd does.
  const Completion& Ask(const std::vector<std::string>& arguments) {
    return AskCommand({arguments});
  }
  const Completion& AskCommand(const CommandLine& command);

 private:
  // By their arguments and variables.
  std::map<std::pair<std::vector<std::string>, std::map<std::string, std::string>>, Completion>
      answers_;
};

}  // namespace kerneldb
