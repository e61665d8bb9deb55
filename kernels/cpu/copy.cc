#include "kernels/cpu/copy.h"

#include <algorithm>

namespace kerneldb::cpu {
namespace {

// Four lanes need no dispatch: every 64-bit processor has them.
using Quad = float __attribute__((vector_size(16), aligned(4), may_alias));

Quad ZipLower(Quad a, Quad b) { return Quad{a[0], b[0], a[1], b[1]}; }
Quad ZipUpper(Quad a, Quad b) { return Quad{a[2], b[2], a[3], b[3]}; }

void TransposeFourByFour(const float* from, int64_t from_stride, float* to, int64_t to_stride) {
  const auto row = [&](int i) { return *reinterpret_cast<const Quad*>(from + i * from_stride); };
  const Quad even_lower = ZipLower(row(0), row(2));
  const Quad even_upper = ZipUpper(row(0), row(2));
  const Quad odd_lower = ZipLower(row(1), row(3));
  const Quad odd_upper = ZipUpper(row(1), row(3));
  *reinterpret_cast<Quad*>(to) = ZipLower(even_lower, odd_lower);
  *reinterpret_cast<Quad*>(to + to_stride) = ZipUpper(even_lower, odd_lower);
  *reinterpret_cast<Quad*>(to + 2 * to_stride) = ZipLower(even_upper, odd_upper);
  *reinterpret_cast<Quad*>(to + 3 * to_stride) = ZipUpper(even_upper, odd_upper);
}

}  // namespace

void CopyRows(int64_t rows, int64_t columns, const float* from, int64_t from_stride, float* to,
              int64_t to_stride) {
  for (int64_t r = 0; r < rows; ++r) {
    std::copy_n(from + r * from_stride, columns, to + r * to_stride);
  }
}

void Transpose(int64_t rows, int64_t columns, const float* from, int64_t from_stride, float* to,
               int64_t to_stride) {
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / 4 * 4;
  for (int64_t c = 0; c < whole_columns; c += 4) {
    for (int64_t r = 0; r < whole_rows; r += 4) {
      TransposeFourByFour(from + r * from_stride + c, from_stride, to + c * to_stride + r,
                          to_stride);
    }
  }
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = r < whole_rows ? whole_columns : 0; c < columns; ++c) {
      to[c * to_stride + r] = from[r * from_stride + c];
    }
  }
}

}  // namespace kerneldb::cpu
