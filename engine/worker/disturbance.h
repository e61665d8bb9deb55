// What a worker and the runner both have to name.
#pragma once

namespace kerneldb::engine {

// Why a call's time cannot be used. The runner decides what follows if it happens again and again.
enum class Disturbance : unsigned {
  kNone,
  kGateTimedOut,  // The kernel waited for the GPU, or filled the driver's queue.
  kFinishedLate,  // Some stream was still busy when the call's own had finished.
  kThrottled,
};

// It names a folder, from whose `requests` a worker reads in place of the runner's. See script.h.
inline constexpr const char* kScriptVariable = "KERNELDB_SCRIPT";
// It is set for a worker whose kernel was built with AddressSanitizer.
inline constexpr const char* kSanitizesVariable = "KERNELDB_SANITIZES";
// A crashed worker logs each frame as this, an offset, a symbol and a library, with tabs between.
inline constexpr const char* kFrameMark = "kerneldb frame";

inline constexpr const char* kWroteInput = "wrote to an input, or beside one; inputs are read-only";
inline constexpr const char* kLeftWorkRunning =
    "left work running on another stream; the call's stream must wait for it, with "
    "cudaStreamWaitEvent or wait_stream";

}  // namespace kerneldb::engine
