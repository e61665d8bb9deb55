// A child process under watch: its output is kept, and its time and memory are limited.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <mutex>
#include <string>
#include <thread>

#include "engine/system/spawn.h"

namespace kerneldb::engine {

struct ProcessState {
  enum Kind { kStopped, kExited, kSignalled, kTimedOut, kOutOfMemory };
  Kind kind;
  int number = 0;  // The exit status, or the signal.

  bool Succeeded() const { return kind == kExited && number == 0; }
};

class Process {
 public:
  // `memory_limit` is on the memory that the process does not share with us.
  explicit Process(const Command& command,
                   int64_t memory_limit = std::numeric_limits<int64_t>::max());
  ~Process();

  // Until it stops or ends, or is killed for passing a limit. Time that we spend suspended does
  // not count. Throws Interrupted.
  ProcessState Wait(double timeout_seconds);
  // Makes sure that Wait ends once `descriptor` has something to read, by stopping the process if
  // it has not stopped itself: a SIGCONT from elsewhere, as when a job resumes, can undo that.
  void StopWhenReadable(int descriptor) { awaited_ = descriptor; }
  void Signal(int signal) const { group_.Signal(signal); }
  pid_t id() const { return group_.leader(); }

  // Standard output and error so far: their start and their end, if they are long.
  std::string Log();

 private:
  void Monitor();
  void Drain();
  void Kill(ProcessState::Kind reason);

  Pipe output_;
  Pipe quit_;
  ProcessGroup group_;
  const int64_t memory_limit_;
  const int64_t earlier_oom_kills_;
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

Completion RunToEnd(const Command& command, double timeout_seconds);

}  // namespace kerneldb::engine
