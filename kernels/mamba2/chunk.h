#pragma once

#include <cstdint>
#include <utility>

#include "kernels/cpu/parallel.h"

namespace kerneldb::cpu {

// A run of steps of one sequence. The pointers are at its first step and at head 0.
struct Chunk {
  static constexpr int64_t kMaxSteps = 64;   // Longer chunks save little.
  static constexpr int64_t kMostCopies = 4;  // Of an element of B, in `packed`.

  int64_t steps, heads, d_head, d_state;
  Range own_heads;
  const float *x, *b, *decay;
  // Scratch space for kMostCopies × steps × d_state floats, and for the heads × d_head × d_state
  // sums so far, with d_head and d_state rounded up to whole cache lines.
  float *packed, *state;
  float* out;
  bool first, last;
};

// Walks through the next chunk of an input at the pace at which the tiles use up this one.
class Lookahead {
 public:
  // Of each step, a head has `floats` of this input, and `tiles` tiles call Next().
  Lookahead(const Chunk& chunk, const float* input, int64_t floats, int64_t tiles)
      : next_(reinterpret_cast<const char*>(input + chunk.steps * floats *
                                                        (chunk.heads + chunk.own_heads.begin))),
        bytes_(CeilDiv(floats * sizeof(float), tiles)) {}

  const char* Next() { return std::exchange(next_, next_ + bytes_); }

 private:
  const char* next_;
  int64_t bytes_;
};

}  // namespace kerneldb::cpu
