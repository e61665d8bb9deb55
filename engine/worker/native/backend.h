// The part of a native worker that depends on the device. A worker is Serve() and one of these.
#pragma once

#include <kerneldb/kernel.h>

#include <cstddef>
#include <cstdint>

#include "engine/worker/disturbance.h"

namespace kerneldb::worker {

// One of the runner's blocks of tensors. Python has a copy of this layout, and of Timed's.
struct Block {
  std::byte* host;   // It is null if the runner has given a twin instead.
  const char* twin;  // The handle of that.
  int64_t used_bytes;
};

// Where a kernel finds the two blocks.
struct Placement {
  std::byte* inputs;
  std::byte* outputs;
  DLDevice device = {kDLCPU, 0};
  void* stream = nullptr;
};

struct Sampling {
  int count;
  bool cold;
  bool gated;
};

struct Timed {
  int32_t status = KERNELDB_OK;
  double nanoseconds = 0;  // Of all the calls together.
  // The rest is for a GPU.
  engine::Disturbance disturbance = engine::Disturbance::kNone;
  uint64_t checksum = 0;            // Of the outputs, when the clock stopped.
  const char* violation = nullptr;  // A rule that the kernel was seen to break.
};

// An exception from any of these fails the run as a runtime error.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual Placement Attach(const Block& inputs, const Block& outputs) {
    return {inputs.host, outputs.host};
  }
  virtual void Detach() {}
  // Returns when any work that set-up has queued is done.
  virtual void Await() {}
  // These stand around a call that has no clock and no gate, for a debugger or a profiler.
  virtual void BeginPlainCall(bool /*is_profiled*/) {}
  virtual void EndPlainCall() {}

  // The host's tensors are accessible only during calls, and the inputs during Attach.
  virtual Timed Time(const KerneldbKernel& kernel, KerneldbCall& call, const Sampling& how) = 0;
};

// Loads the kernel at `library` and answers the runner until it hangs up.
int Serve(const char* library, Backend& backend);

}  // namespace kerneldb::worker
