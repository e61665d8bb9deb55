// It works on ROWS rows of C at a time, and so reads B that many times less often.
#include <kerneldb/call.h>

#include <algorithm>

#ifndef ROWS
#define ROWS 1
#endif

void Tiled(const kerneldb::Call& call) {
  constexpr int64_t kColumns = 384;
  const auto a = call.Input("A"), b = call.Input("B");
  const auto c = call.Output("C");
  const int64_t m = c.shape[0], n = c.shape[1], k = a.shape[1];
#pragma omp parallel for collapse(2) num_threads(call.threads())
  for (int64_t left = 0; left < n; left += kColumns) {
    for (int64_t top = 0; top < m; top += ROWS) {
      const int64_t rows = std::min<int64_t>(ROWS, m - top), columns = std::min(kColumns, n - left);
      float sums[ROWS][kColumns] = {};
      for (int64_t p = 0; p < k; ++p) {
        for (int64_t i = 0; i < rows; ++i) {
          const float factor = a[(top + i) * k + p];
          for (int64_t j = 0; j < columns; ++j) sums[i][j] += factor * b[p * n + left + j];
        }
      }
      for (int64_t i = 0; i < rows; ++i) std::copy_n(sums[i], columns, &c[(top + i) * n + left]);
    }
  }
}

KERNELDB_KERNEL(Tiled)
