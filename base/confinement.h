// What a process that is about to run untrusted code gives up, for itself and all that it starts.
//
// Nothing here allocates, so it is safe between fork and exec. The Python worker, which is forked
// by another program, compiles this file too.
#pragma once

#include <span>

namespace kerneldb {

// Sets the affinity of the calling thread.
void ConfineTo(std::span<const int> cpus);

// From now on the process cannot leave its process group, or use any processor but `cpus`. If they
// are none, it keeps those that it has.
void ConfineForGood(std::span<const int> cpus);

}  // namespace kerneldb
