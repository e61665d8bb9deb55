#include "engine/worker/placement.h"

#include <algorithm>

#include "base/process.h"

namespace kerneldb::engine {

ThreadPlacement::ThreadPlacement(pid_t process) {
  std::vector<pid_t> threads = ThreadsOf(process);
  if (threads.size() < 2 || sched_getaffinity(process, sizeof allowed_, &allowed_) != 0) return;
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed_)) cpus.push_back(cpu);
  }
  if (cpus.size() < 2) return;
  std::ranges::rotate(cpus, std::ranges::find(cpus, sched_getcpu()));

  // The newest threads are most likely the pool that is in use, so they get the other cores first.
  std::reverse(threads.begin() + 1, threads.end());
  for (const pid_t thread : threads) {
    cpu_set_t mask;
    if (sched_getaffinity(thread, sizeof mask, &mask) != 0 || !CPU_EQUAL(&mask, &allowed_)) {
      continue;
    }
    CPU_ZERO(&mask);
    CPU_SET(cpus[pinned_.size() % cpus.size()], &mask);
    if (sched_setaffinity(thread, sizeof mask, &mask) == 0) pinned_.push_back(thread);
  }
}

ThreadPlacement::~ThreadPlacement() {
  for (const pid_t thread : pinned_) sched_setaffinity(thread, sizeof allowed_, &allowed_);
}

}  // namespace kerneldb::engine
