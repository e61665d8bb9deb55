// RMSNorm, limited by memory alone. Threads share the rows. Each row is scaled while it is still
// in cache, in the same loop that sums the squares of the next, so reading never pauses for
// writing. LANES independent sums hide the latency of the additions: try --define LANES=16,32,64.
#include <kerneldb/call.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#ifndef LANES
#define LANES 32
#endif

// Writes out = scale × x × weight, and returns the sum of the squares of `next`.
static float ScaleAndSumNext(const float* x, const float* weight, float scale, const float* next,
                             float* __restrict out, int64_t columns) {
  float squares[LANES] = {};
  const auto step = [&](int64_t first, int lanes) {
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) {
      const int64_t c = first + lane;
      squares[lane] += next[c] * next[c];
      out[c] = scale * x[c] * weight[c];
    }
  };
  const int64_t whole = columns - columns % LANES;
  for (int64_t first = 0; first < whole; first += LANES) step(first, LANES);
  step(whole, columns - whole);
  return std::accumulate(squares, squares + LANES, 0.0);
}

void RmsNorm(const kerneldb::Call& call) {
  const auto x = call.Input("x");
  const auto weight = call.Input("weight");
  const int64_t rows = x.shape[0], columns = x.shape[1];
  const auto out = call.Output("out", {rows, columns});
  const float epsilon = call.Scalar("epsilon");

#pragma omp parallel num_threads(std::min<int64_t>(call.threads(), rows))
  {
    const int64_t begin = rows * omp_get_thread_num() / omp_get_num_threads();
    const int64_t end = rows * (omp_get_thread_num() + 1) / omp_get_num_threads();
    const float* first = &x[begin * columns];
    float squares = std::inner_product(first, first + columns, first, 0.0);
    for (int64_t row = begin; row < end; ++row) {
      const float scale = 1 / std::sqrt(squares / columns + epsilon);
      const float* next = &x[std::min(row + 1, end - 1) * columns];
      squares = ScaleAndSumNext(&x[row * columns], weight.data, scale, next, &out[row * columns],
                                columns);
    }
  }
}

KERNELDB_KERNEL(RmsNorm)
