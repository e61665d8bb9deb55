// What the scheduler has counted so far for each thread of a process, and for the calling thread.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

namespace kerneldb::engine {

// In nanoseconds. All are 0 on a system that keeps no such counts.
class SchedulerTimes {
 public:
  explicit SchedulerTimes(pid_t process);

  // Of all those threads together: ready, but without a processor.
  int64_t QueuedSince(const SchedulerTimes& earlier) const;
  // Of the process's main thread: on a processor.
  int64_t RunningSince(const SchedulerTimes& earlier) const { return running_ - earlier.running_; }

 private:
  std::map<std::string, int64_t> queued_by_thread_;
  int64_t running_ = 0;
};

}  // namespace kerneldb::engine
