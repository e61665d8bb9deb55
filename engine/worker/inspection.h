// What the runner finds out about a stopped worker without asking it, since a kernel could lie.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <span>

#include "base/files.h"
#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

// What the scheduler has counted so far for each thread of a process, and for the calling thread.
// The times are in nanoseconds, and are all 0 on a system that keeps no such counts.
class SchedulerTimes {
 public:
  explicit SchedulerTimes(pid_t process);

  // Returns how long all those threads together were ready, but without a processor.
  int64_t QueuedSince(const SchedulerTimes& earlier) const;
  // Returns the longest such wait of a thread that did the process's work. That leaves out the
  // caller, whose core the process often takes, and idle threads that woke only to be continued.
  int64_t DelayedSince(const SchedulerTimes& earlier) const;
  // Returns how long the process's main thread was on a processor.
  int64_t RunningSince(const SchedulerTimes& earlier) const;

 private:
  struct Counts {
    long long running = 0;
    long long queued = 0;
  };

  static Counts Read(const Path& thread);
  Counts Since(const SchedulerTimes& earlier, pid_t thread) const;

  pid_t main_thread_;
  Counts caller_;
  std::map<pid_t, Counts> threads_;
};

// Some systems forbid even a parent to read its child's memory.
bool CanFetchFrom(pid_t process);

// Reads an output out of the worker's own memory. A PyTorch module allocates its results itself,
// and were its worker to copy them to us, work could hide in that untimed copy. `strides` are in
// elements. Returns false if they and `address` describe no memory of the process.
bool Fetch(pid_t process, uint64_t address, std::span<const int64_t> strides,
           const HostTensor& output);

}  // namespace kerneldb::engine
