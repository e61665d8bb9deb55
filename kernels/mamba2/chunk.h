#pragma once

#include <cstdint>

#include "kernels/cpu/parallel.h"

namespace kerneldb::cpu {

// A run of steps of one sequence. The pointers are at its first step and at head 0.
struct Chunk {
  // Longer chunks save little, and the next one no longer stays in a small L2.
  static constexpr int64_t kMaxSteps = 32;

  int64_t steps, heads, d_head, d_state;
  Range own_heads;
  const float *x, *b, *decay;
  // Scratch space for steps × d_state floats, and for the heads × d_head × d_state sums so far,
  // with d_head and d_state rounded up to whole cache lines.
  float *packed, *state;
  float* out;
  bool first, last;
};

}  // namespace kerneldb::cpu
