// A small sum in CUDA, in which a mistake can be planted, and a product through our cuBLAS wrapper.
#pragma once

#include <cstdint>
#include <vector>

namespace kerneldb::planted {

enum class Mistake {
  kNone,
  kNoBlockBarrier,
  kNoBarrierBeforeReuse,
  kNoWarpBarrier,
  kNoGridBarrier,
  kNoWaitForCopy,
  kBarrierInBranch,
  kEarlyExit,
  kReadPastEnd,
  kWriteBeforeStart,
  kSharedPastEnd,
  kMisalignedVector,
  kMisalignedCopy,
  kHostPointer,
  kIndexOverflow,
  kTooManyThreads,
  kTooMuchSharedMemory,
  kTooManyCooperatingBlocks,
};

inline constexpr int kSummedValues = 2048;

// Throws the CUDA error, if there is one.
float Sum(const std::vector<float>& values, Mistake mistake);

// The arguments of gpu::Product. Every row is followed by `padding` unused elements.
struct ProductCase {
  int64_t rows, columns, depth, batches, padding;
  bool transpose_a, transpose_b;
  float scale, keep;
};

std::vector<float> Multiply(const ProductCase& product, const std::vector<float>& a,
                            const std::vector<float>& b, const std::vector<float>& c);

}  // namespace kerneldb::planted
