#pragma once

#include <cstdint>
#include <ctime>

namespace kerneldb::engine {

// CLOCK_MONOTONIC is one clock for every process, so a worker's readings compare with ours.
inline int64_t Nanoseconds(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * int64_t{1'000'000'000} + now.tv_nsec;
}

inline double Seconds(clockid_t clock = CLOCK_MONOTONIC) { return Nanoseconds(clock) * 1e-9; }

}  // namespace kerneldb::engine
