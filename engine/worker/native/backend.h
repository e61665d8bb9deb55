// The part of a native worker that depends on the device. A worker is Serve() and one of these.
#pragma once

#include <kerneldb/kernel.h>

#include <cstdint>
#include <span>
#include <string>

namespace kerneldb::worker {

struct Timed {
  int32_t status = KERNELDB_OK;
  double nanoseconds = 0;  // Of all the calls together.
  bool discard = false;    // The device was disturbed, as by throttling.
  std::string violation;   // A rule that the backend saw the kernel break.
};

// An exception from any of these fails the run as a runtime error.
class Backend {
 public:
  virtual ~Backend() = default;

  // The tensors are in host memory, which the runner fills and checks. A backend with memory of
  // its own sets their `device`, points them at copies, and keeps those in step within Time().
  virtual void Attach(std::span<KerneldbTensor> /*inputs*/, std::span<KerneldbTensor> /*outputs*/,
                      KerneldbCall& /*call*/) {}
  virtual void Detach() {}

  // Calls the kernel `count` times. The host tensors are accessible only during this.
  virtual Timed Time(const KerneldbKernel& kernel, KerneldbCall& call, int count, bool cold) = 0;
};

// Loads the kernel at `library` and answers the runner until it hangs up.
int Serve(const char* library, Backend& backend);

}  // namespace kerneldb::worker
