// Checks a worker's clock, which shares a process with the kernel, against our own.
#pragma once

#include <cstdint>
#include <optional>

namespace kerneldb::engine {

// One request to call the kernel, in nanoseconds of CLOCK_MONOTONIC.
struct CallTimes {
  int64_t resumed = 0;  // Our reading.
  int64_t begin = 0;    // The worker's.
  int64_t end = 0;      // The worker's.
  int64_t stopped = 0;  // Ours.
  double claimed = 0;   // How long the worker says that the calls took.
  int64_t queued = 0;   // How long its threads and ours were ready, but had no processor.
  int64_t running = 0;  // How long its main thread was on a processor.
  bool discard = false;
};

class ClockAudit {
 public:
  // What a request costs without any call, in nanoseconds.
  struct Overhead {
    int64_t outside;                // Of the worker's begin and end.
    std::optional<int64_t> inside;  // Unknown where a device has its own timer, and copies to make.
  };
  explicit ClockAudit(const Overhead& overhead) : overhead_(overhead) {}

  // Whether the worker's account covers the time that we saw pass, and the time that its main
  // thread ran. A sample that it does not cover is dropped: a busy machine can cause that now and
  // then. Throws a Failure for readings that cannot be true, or when no sample is ever covered.
  bool Accepts(const CallTimes& times);

 private:
  bool CoversWallTime(const CallTimes& times) const;
  bool CoversProcessorTime(const CallTimes& times) const;

  Overhead overhead_;
  int disputed_in_a_row_ = 0;
};

}  // namespace kerneldb::engine
