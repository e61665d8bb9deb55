// A kernel of known duration: the mean of one number, then a wait until MICROSECONDS
// have passed since its first instruction.
#include <kerneldb/kernel.h>

#include <cstdint>
#include <ctime>

static int64_t Now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * int64_t{1'000'000'000} + now.tv_nsec;
}

static int32_t SetUp(KerneldbCall* call) {
  return call->inputs[0].tensor.shape[1] == 1 ? KERNELDB_OK : KERNELDB_UNSUPPORTED;
}

static int32_t Spin(KerneldbCall* call) {
  const int64_t end = Now() + MICROSECONDS * int64_t{1000};
  *static_cast<float*>(call->outputs[0].tensor.data) =
      *static_cast<float*>(call->inputs[0].tensor.data);
  while (Now() < end) continue;
  return KERNELDB_OK;
}

const KerneldbKernel* kerneldb_kernel() {
  static const KerneldbKernel kKernel = {KERNELDB_INTERFACE_VERSION, SetUp, Spin, nullptr};
  return &kKernel;
}
