#pragma once

#include <cstdint>

namespace kerneldb::cpu {

// to[row][column] = from[row][column]
void CopyRows(int64_t rows, int64_t columns, const float* from, int64_t from_stride, float* to,
              int64_t to_stride);

// to[column][row] = from[row][column], where `from` is rows × columns.
void Transpose(int64_t rows, int64_t columns, const float* from, int64_t from_stride, float* to,
               int64_t to_stride);

}  // namespace kerneldb::cpu
