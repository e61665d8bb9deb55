// Runs CUDA kernels on the CPU, for tests. This header holds what a test may set and ask.
//
// The emulator is a stand-in for libcudart and libcublas, written against NVIDIA's own headers.
// Kernels are compiled by the host compiler with dialect.h, and each CUDA thread is a fiber. A
// mistake that it finds becomes a sticky CUDA error, as a fault does on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace kerneldb::emulator {

// The order in which blocks, warps and lanes get their turn.
enum class Order { kForward, kBackward, kShuffled };

enum class Coverage {
  kAll,
  // For sizes too large to compute. Memory is reserved but never filled, and cuBLAS calls are
  // checked but not carried out. Only the first and the last block of each launch run, and each
  // block stops at its first grid-wide barrier or poll.
  kCorners,
};

// The defaults are an H100 SXM's.
struct Settings {
  Order order = Order::kForward;
  Coverage coverage = Coverage::kAll;
  int multiprocessors = 132;
  int shared_bytes_per_block = 227 * 1024;
  size_t memory_bytes = size_t{80} << 30;
  int major_capability = 9;
};

// Frees all memory, drops all queued work and clears the sticky error.
void Reset(const Settings& settings = {});

const Settings& CurrentSettings();

// What went wrong first since Reset, or nothing.
const std::string& FaultMessage();

// One past the highest byte of the allocation at `base` that a kernel or cuBLAS has touched.
size_t BytesReached(const void* base);

}  // namespace kerneldb::emulator
