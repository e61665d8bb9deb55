// What the runner finds out about a stopped worker without asking it, since a kernel could lie.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

// What the scheduler has counted so far for each thread of a process, and for the calling thread.
// The times are in nanoseconds, and are all 0 on a system that keeps no such counts.
class SchedulerTimes {
 public:
  explicit SchedulerTimes(pid_t process);

  // These return how long the process's threads together, and the calling thread, were ready but
  // without a processor.
  int64_t QueuedSince(const SchedulerTimes& earlier) const;
  int64_t CallerQueuedSince(const SchedulerTimes& earlier) const {
    return caller_queued_ - earlier.caller_queued_;
  }
  // Returns how long the process's main thread was on a processor.
  int64_t RunningSince(const SchedulerTimes& earlier) const { return running_ - earlier.running_; }

 private:
  std::map<std::string, int64_t> queued_by_thread_;
  int64_t caller_queued_ = 0;
  int64_t running_ = 0;
};

// Some systems forbid even a parent to read its child's memory.
bool CanFetchFrom(pid_t process);

// Reads an output out of the worker's own memory. A PyTorch module allocates its results itself,
// and were its worker to copy them to us, work could hide in that untimed copy. `strides` are in
// elements. Returns false if they and `address` describe no memory of the process.
bool Fetch(pid_t process, uint64_t address, std::span<const int64_t> strides,
           const HostTensor& output);

}  // namespace kerneldb::engine
