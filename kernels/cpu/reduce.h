// Threaded sums over matrices that come from main memory.
//
// One stream of loads leaves most of a core's miss buffers idle, so each thread reads several
// distant rows at once, each of which runs on into its successor. Short runs of terms are added in
// fp32 and those sums in float64, so the error does not grow with the length.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cpu/memory.h"

namespace kerneldb::cpu {

// out[r] = scale × Σ_c x[r, c] × factors[c]. Null factors are all 1.
void RowSums(int threads, int64_t rows, int64_t columns, const float* x, const float* factors,
             double scale, float* out);

// out[m, c] = scale × Σ_r x[m, r, c]
class ColumnSums {
 public:
  ColumnSums(int threads, int64_t matrices, int64_t rows, int64_t columns);

  void Run(const float* x, double scale, float* out);

 private:
  // A block is one slab of rows of one strip of columns of one matrix.
  void SumBlock(const float* x, double scale, float* out, int64_t block, int thread);

  int threads_;
  int64_t matrices_, rows_, columns_;
  int64_t strips_, slabs_;
  Buffers partial_;
  // For each thread: a strip's sums, or with several slabs its share of every output.
  std::vector<std::vector<double>> totals_;
};

}  // namespace kerneldb::cpu
