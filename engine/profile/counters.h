// The processor's own counts of what a worker does, through Linux's perf events.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/files.h"
#include "db/model/profile.h"

namespace kerneldb::engine {

class HardwareCounters {
 public:
  // Starts to count in the threads that the process has now, and in any that they start.
  explicit HardwareCounters(pid_t process);

  // Adds the counts so far, for each of so many calls. If there are none, a remark says why.
  void AddTo(Profile& profile, double calls) const;

 private:
  std::vector<std::vector<Descriptor>> events_;  // For each kind, one for each thread.
  int error_ = 0;
};

}  // namespace kerneldb::engine
