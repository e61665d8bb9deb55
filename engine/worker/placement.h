// Wakes a stopped worker's threads on separate cores.
//
// When a worker is continued, the runner still occupies one core. If the worker has a thread for
// every core, the scheduler then often puts two of them on one, and moves neither until its next
// tick. A pool's threads spin as they wait, so a call of one millisecond can take six. That is an
// artefact of stopping the worker, which a kernel in real use would not meet.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <vector>

namespace kerneldb::engine {

// Pins each thread of a stopped process to a core for as long as it lives, with the main thread on
// the caller's, which is about to fall free. The process is to be continued in that time. Threads
// that have chosen their own cores are left alone, and afterwards all are as free as they were.
class ThreadPlacement {
 public:
  explicit ThreadPlacement(pid_t process);
  ThreadPlacement(const ThreadPlacement&) = delete;
  ~ThreadPlacement();

 private:
  cpu_set_t allowed_ = {};
  std::vector<pid_t> pinned_;
};

}  // namespace kerneldb::engine
