// The grid of the kernels that pass over whole tensors: it fills the GPU once, and each thread
// loops.
#pragma once

#include <kerneldb/cuda.h>

#include <algorithm>

namespace kerneldb::worker {

inline constexpr int kThreads = 256;

// Up to as many as every supported GPU can run at once.
inline unsigned BlocksFor(size_t items = SIZE_MAX) {
  return std::min<size_t>(items / kThreads + 1, gpu::Multiprocessors() * 1024 / kThreads);
}

__device__ inline size_t FirstIndex() { return size_t{blockIdx.x} * kThreads + threadIdx.x; }
__device__ inline size_t IndexStep() { return size_t{gridDim.x} * kThreads; }

// Memory reaches its speed only with many loads in flight, and the compiler does not move a load
// above the test of a loop's end. So a block takes a tile at a time, with one test for all its
// loads.
inline constexpr int kLoads = 8;
inline constexpr size_t kTileItems = size_t{kLoads} * kThreads;

// Calls use(i, values[i]) for the thread's share of the values.
template <class T, class Use>
__device__ __forceinline__ void ForEachLoaded(const T* values, size_t count, Use use) {
  size_t i = blockIdx.x * kTileItems + threadIdx.x;
  for (; i + (kTileItems - kThreads) < count; i += gridDim.x * kTileItems) {
    T loaded[kLoads];
#pragma unroll
    for (size_t k = 0; k < kLoads; ++k) loaded[k] = values[i + k * kThreads];
#pragma unroll
    for (size_t k = 0; k < kLoads; ++k) use(i + k * kThreads, loaded[k]);
  }
  for (; i < count; i += kThreads) use(i, T(values[i]));
}

// Every thread of the grid must call it.
__device__ inline void AddToTotal(unsigned long long part, unsigned long long* total) {
  for (int distance = 16; distance > 0; distance /= 2) {
    part += __shfl_down_sync(0xffffffff, part, distance);
  }
  if (threadIdx.x % 32 == 0) atomicAdd(total, part);
}

}  // namespace kerneldb::worker
