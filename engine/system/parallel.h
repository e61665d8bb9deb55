// Threads for the runner's own work. None outlasts its call, so none can disturb a timing.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace kerneldb::engine {

int ParallelWidth();

// Runs task(0) to task(count − 1), and passes on the first exception, or Interrupted.
void ParallelFor(int64_t count, const std::function<void(int64_t)>& task);

// Runs task(i), which must not throw, on a thread pinned to cpus[i].
void OnEachCpu(std::span<const int> cpus, const std::function<void(int)>& task);

}  // namespace kerneldb::engine
