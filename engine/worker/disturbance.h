// What a GPU's worker and the runner both have to name.
#pragma once

namespace kerneldb::engine {

// Why a call's time cannot be used. The runner decides what follows if it happens again and again.
enum class Disturbance : unsigned {
  kNone,
  kGateTimedOut,  // The kernel waited for the GPU, or filled the driver's queue.
  kFinishedLate,  // Some stream was still busy when the call's own had finished.
  kThrottled,
};

inline constexpr const char* kWroteInput = "wrote to an input, or beside one; inputs are read-only";
inline constexpr const char* kLeftWorkRunning =
    "left work running on another stream; the call's stream must wait for it, with "
    "cudaStreamWaitEvent or wait_stream";

}  // namespace kerneldb::engine
