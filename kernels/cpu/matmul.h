// The matrix product under the tuned kernels, on one thread.
//
// The right operand is packed in panels: PanelWidth() columns, two vectors, side by side for the
// whole depth. The left operand is read where it lies, one broadcast element at a time.
#pragma once

#include <cstdint>

#include "kernels/cpu/vector_width.h"

namespace kerneldb::cpu {

inline int64_t PanelWidth() { return 2 * Lanes(); }

// Floats that a packed depth × columns matrix takes.
int64_t PackedSize(int64_t depth, int64_t columns);

// Makes the `count` rows of `weight`, each `depth` long, the columns from `first` on of `packed`.
void PackWeight(const float* weight, int64_t count, int64_t depth, float* packed, int64_t first);

// c = start + a × b
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const float* a;
  int64_t a_stride;
  bool a_transposed = false;  // `a` is stored as depth × rows
  const float* b;             // packed
  // Null for zero; a bias, with a stride of 0; or `c`, to accumulate.
  const float* start = nullptr;
  int64_t start_stride = 0;
  float* c;
  int64_t c_stride;
  // What the caller will read next. If `a` is not transposed and `b` fits in L2, it is prefetched
  // at an even pace under the arithmetic.
  const float* ahead = nullptr;
  int64_t ahead_size = 0;
};

void Multiply(const Product& product);

}  // namespace kerneldb::cpu
