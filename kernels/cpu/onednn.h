// The baselines' matrix products.
#pragma once

#include <cstdint>

namespace kerneldb::cpu {

// A row-major matrix, which a product may read transposed.
struct Operand {
  const float* data;
  int64_t stride;
  bool transposed = false;
};

// c = a × b, or c += a × b, where c is rows × columns. Within a ParallelFor, `threads` must be 1.
void Gemm(int threads, int64_t rows, int64_t columns, int64_t depth, Operand a, Operand b, float* c,
          int64_t c_stride, bool accumulate = false);

// y = x × weightᵀ + bias, as torch.nn.Linear.
void Linear(int threads, int64_t rows, int64_t inputs, int64_t outputs, const float* x,
            const float* weight, const float* bias, float* y);

}  // namespace kerneldb::cpu
