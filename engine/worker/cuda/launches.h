// The CUDA worker's own kernels. Each function queues one.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace kerneldb::worker {

// These lie in host memory that the GPU can reach.
struct GateFlags {
  volatile int open;
  volatile int timed_out;
};

// Holds up the stream until the host opens the gate, or for `cycles` of the GPU's clock.
void LaunchGate(cudaStream_t stream, GateFlags* flags, int64_t cycles);

// The memory must be aligned to 16 bytes, and a multiple of 16 bytes long.
using DeviceBytes = std::span<std::byte>;
using Checksum = unsigned long long;

// Adds to `*sum` a number that changes if any one word does, and almost surely if several do.
void LaunchChecksum(cudaStream_t stream, DeviceBytes memory, Checksum* sum);

// Flips every bit.
void LaunchInvert(cudaStream_t stream, DeviceBytes memory);

// Does nothing but read, at the speed of memory.
void LaunchRead(cudaStream_t stream, DeviceBytes memory);

// Two readings on one multiprocessor give its clock between them.
struct ClockReading {
  int64_t cycles;
  int64_t nanoseconds;
  int multiprocessor;
};
void LaunchClockReading(cudaStream_t stream, ClockReading* reading);

// Does nothing but multiply and add, in fp32. `*sink` is there so that the compiler cannot tell.
// Returns the number of operations.
double LaunchArithmetic(cudaStream_t stream, float* sink);

}  // namespace kerneldb::worker
