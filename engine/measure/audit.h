// Checks a worker's clock against our own.
//
// Only the worker can read a clock close enough to the call, but it shares a process with the
// kernel, which could patch that clock or hide work around it. So its account must fit what we saw
// from outside: when we resumed it, when it stopped, and what the scheduler counted.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/worker/client.h"

namespace kerneldb::engine {

class ClockAudit {
 public:
  // What a request costs without any call, in nanoseconds.
  struct Overhead {
    int64_t outside;                // Of the worker's begin and end.
    std::optional<int64_t> inside;  // There is none where a GPU's events give the time.
  };
  explicit ClockAudit(const Overhead& overhead) : overhead_(overhead) {}

  // Returns whether the worker's account covers the time that we saw pass, and the time that its
  // main thread ran. A sample that it does not cover is dropped: a busy machine can cause that now
  // and then. Throws a Failure for readings that cannot be true, or when no sample is ever covered.
  // Events time only the GPU's work, so no time of the host's can hide any.
  bool Accepts(const CallTimes& times);

 private:
  bool CoversWallTime(const CallTimes& times) const;
  bool CoversProcessorTime(const CallTimes& times) const;

  Overhead overhead_;
  int disputed_in_a_row_ = 0;
};

}  // namespace kerneldb::engine
