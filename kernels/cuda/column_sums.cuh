// Sums the columns of row-major matrices at the speed of memory, whatever their width.
//
// Rows of an odd width cannot be read with aligned vector loads. But element i of a matrix belongs
// to column i mod width, so the same memory can be seen as fewer, longer rows, of any `period` that
// is a multiple of the width. The first pass takes a period that is also a multiple of 32 bytes,
// and long enough to occupy the whole GPU, and sums those columns with aligned 16-byte loads. The
// second pass folds its few results onto the real columns. No atomics are needed.
#pragma once

#include <algorithm>
#include <numeric>

#include "gpu.cuh"

namespace kerneldb::gpu {
namespace column_sums {

inline constexpr int kSector = 8;  // The floats in the 32 bytes that memory delivers at a time.
inline constexpr int kLoadsInFlight = 8;

// The four floats from x[first], with zeros for those outside [begin, end).
__device__ inline float4 LoadWithin(const float* x, int64_t first, int64_t begin, int64_t end) {
  const auto load = [&](int64_t i) { return i >= begin && i < end ? x[i] : 0.0F; };
  return {load(first), load(first + 1), load(first + 2), load(first + 3)};
}

// A matrix's long rows start at the sector in which it starts. One thread sums four columns.
static __global__ void __launch_bounds__(kBlockThreads)
    SumLongRows(const float* __restrict__ x, int64_t matrices, int64_t size, int64_t period,
                float* __restrict__ sums) {
  const int64_t first_sum = ThreadInGrid() * 4;
  if (first_sum >= matrices * period) return;
  const int64_t begin = first_sum / period * size;
  const int64_t end = begin + size;
  int64_t i = begin / kSector * kSector + first_sum % period;

  float4 sum = {};
  if (i < begin) {
    sum = LoadWithin(x, i, begin, end);
    i += period;
  }
  for (; i + (kLoadsInFlight - 1) * period + 4 <= end; i += kLoadsInFlight * period) {
    float4 loaded[kLoadsInFlight];
#pragma unroll
    for (int k = 0; k < kLoadsInFlight; ++k) loaded[k] = __ldcs(&Vector(x[i + k * period]));
#pragma unroll
    for (int k = 0; k < kLoadsInFlight; ++k) Add(sum, loaded[k]);
  }
  for (; i + 4 <= end; i += period) Add(sum, __ldcs(&Vector(x[i])));
  if (i < end) Add(sum, LoadWithin(x, i, begin, end));
  Vector(sums[first_sum]) = sum;
}

// Element j of each matrix's `period` sums belongs to column (j − lead) mod width, where lead is
// how far into its sector the matrix starts: (matrix × lead_step) mod kSector. The threads that
// share an x coordinate share a column.
static __global__ void __launch_bounds__(kBlockThreads)
    Fold(const float* __restrict__ sums, int64_t matrices, int64_t period, int64_t width,
         int lead_step, double scale, float* __restrict__ out) {
  const int64_t result = ThreadInGrid();
  double sum = 0;
  if (result < matrices * width) {
    const int64_t matrix = result / width;
    const int64_t first = (result + matrix * lead_step % kSector) % width;
#pragma unroll 4
    for (int64_t j = first + threadIdx.y * width; j < period; j += blockDim.y * width) {
      sum += sums[matrix * period + j];
    }
  }
  double* shares = SharedMemory<double>() + threadIdx.x;
  shares[threadIdx.y * blockDim.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || result >= matrices * width) return;
  for (unsigned y = 1; y < blockDim.y; ++y) sum += shares[y * blockDim.x];
  out[result] = static_cast<float>(sum * scale);
}

}  // namespace column_sums

class ColumnSums {
 public:
  ColumnSums(int64_t matrices, int64_t height, int64_t width)
      : matrices_(matrices),
        size_(height * width),
        width_(width),
        period_(ChoosePeriod(matrices, size_, width)),
        sums_(matrices * period_) {}

  // out[matrix, column] = scale × Σ x[matrix, row, column]
  void Run(cudaStream_t stream, const float* x, double scale, float* out) const {
    if (period_ == 0) return Fold(stream, x, size_, 0, scale, out);
    Launch(stream, {CeilDiv(matrices_ * period_ / 4, kBlockThreads)}, column_sums::SumLongRows, x,
           matrices_, size_, period_, sums_.data());
    Fold(stream, sums_.data(), period_, static_cast<int>(size_ % column_sums::kSector), scale, out);
  }

 private:
  // Zero if the matrices are too short to gain from a first pass.
  static int64_t ChoosePeriod(int64_t matrices, int64_t size, int64_t width) {
    const int64_t shortest = std::lcm(width, int64_t{column_sums::kSector});
    const int64_t floats_to_fill_gpu = int64_t{Multiprocessors()} * 1024 * 4;
    const int64_t wanted =
        std::max(CeilDiv(kLanes * 4, shortest), floats_to_fill_gpu / (matrices * shortest));
    return shortest * std::min(wanted, size / (column_sums::kLoadsInFlight * shortest));
  }

  void Fold(cudaStream_t stream, const float* sums, int64_t period, int lead_step, double scale,
            float* out) const {
    // More threads to a column when it has many terms, while a warp still reads whole sectors.
    unsigned sharers = 1;
    while (sharers < kBlockThreads / column_sums::kSector && sharers * 8 < period / width_) {
      sharers *= 2;
    }
    const dim3 threads(kBlockThreads / sharers, sharers);
    Launch(stream,
           {CeilDiv(matrices_ * width_, threads.x), threads, kBlockThreads * sizeof(double)},
           column_sums::Fold, sums, matrices_, period, width_, lead_step, scale, out);
  }

  int64_t matrices_;
  int64_t size_;
  int64_t width_;
  int64_t period_;
  Buffer<> sums_;
};

}  // namespace kerneldb::gpu
