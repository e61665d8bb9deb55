// The little that the CUDA kernels share: launches, vectors of four floats and warp-wide sums.
//
// The tests compile the same kernels for the CPU (tests/cuda/emulator/). For that, a kernel keeps
// all its shared memory in one dynamic allocation.
#pragma once

#include <kerneldb/cuda.h>

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace kerneldb::gpu {

inline constexpr int kLanes = 32;
inline constexpr unsigned kAllLanes = 0xffffffff;
inline constexpr int kBlockThreads = 256;  // For kernels with no reason to choose otherwise.

// For the sizes that CUDA and cuBLAS take as an int.
inline int ToInt(int64_t size) {
  if (size > std::numeric_limits<int>::max()) {
    throw std::length_error(std::to_string(size) + " is beyond CUDA's limit of 2^31 - 1");
  }
  return static_cast<int>(size);
}

inline size_t MaxSharedBytes() { return DeviceAttribute(cudaDevAttrMaxSharedMemoryPerBlockOptin); }

// Lifts the default limit of 48 KiB.
template <class Kernel>
void AllowSharedBytes(Kernel* kernel, size_t bytes) {
  Check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, ToInt(bytes)));
}

__host__ __device__ constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
__host__ __device__ constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// Grids have one dimension, because only the first may exceed 65,535.
struct Grid {
  int64_t blocks;
  dim3 threads = kBlockThreads;
  size_t shared_bytes = 0;
  bool cooperative = false;  // All blocks run at once, and so may wait for each other.
};

template <class... Parameters>
void Launch(cudaStream_t stream, const Grid& grid, void (*kernel)(Parameters...),
            std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {&arguments...};
  const dim3 blocks(ToInt(grid.blocks));
  Check(grid.cooperative
            ? cudaLaunchCooperativeKernel(kernel, blocks, grid.threads, pointers, grid.shared_bytes,
                                          stream)
            : cudaLaunchKernel(kernel, blocks, grid.threads, pointers, grid.shared_bytes, stream));
}

template <class T>
__device__ T* SharedMemory() {
#ifdef __CUDACC__
  extern __shared__ float4 shared_memory[];
  return reinterpret_cast<T*>(shared_memory);
#else
  return static_cast<T*>(emulator::SharedMemory());
#endif
}

// Blocks that run at once may pass a value with these two, and need no barrier for it. Nothing else
// that the writer has done becomes visible with it.
__device__ __forceinline__ void Publish(float* place, float value) {
#ifdef __CUDACC__
  asm volatile("st.relaxed.gpu.global.f32 [%0], %1;" ::"l"(place), "f"(value));
#else
  emulator::Publish(place, value);
#endif
}

__device__ __forceinline__ float Poll(const float* place) {
#ifdef __CUDACC__
  float value;
  asm volatile("ld.relaxed.gpu.global.f32 %0, [%1];" : "=f"(value) : "l"(place));
  return value;
#else
  return emulator::Poll(place);
#endif
}

__device__ inline int Lane() { return threadIdx.x % kLanes; }
__device__ inline int64_t ThreadInGrid() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// The four floats from `first`, which must be aligned to 16 bytes, in one access.
__device__ inline float4& Vector(float& first) { return reinterpret_cast<float4&>(first); }
__device__ inline const float4& Vector(const float& first) {
  return reinterpret_cast<const float4&>(first);
}

// sum += scale × v
__device__ __forceinline__ void AddScaled(float4& sum, float scale, float4 v) {
  sum = {fmaf(scale, v.x, sum.x), fmaf(scale, v.y, sum.y), fmaf(scale, v.z, sum.z),
         fmaf(scale, v.w, sum.w)};
}

__device__ __forceinline__ void Add(float4& sum, float4 v) {
  sum = {sum.x + v.x, sum.y + v.y, sum.z + v.z, sum.w + v.w};
}

__device__ __forceinline__ void Scale(float4& v, float scale) {
  v = {scale * v.x, scale * v.y, scale * v.z, scale * v.w};
}

// sum += a · b
__device__ __forceinline__ void AddDot(float& sum, float4 a, float4 b) {
  sum = fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

__device__ inline float Sigmoid(float x) { return 1 / (1 + expf(-x)); }

// Every lane gets the result.
template <class T>
__device__ T WarpSum(T value) {
  for (int lanes = kLanes / 2; lanes > 0; lanes /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, lanes);
  }
  return value;
}

__device__ inline float WarpMax(float value) {
  for (int lanes = kLanes / 2; lanes > 0; lanes /= 2) {
    value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, lanes));
  }
  return value;
}

template <int kThreadsPerItem, class Body>
__global__ void ForEachKernel(int64_t count, Body body) {
  const int64_t item = ThreadInGrid() / kThreadsPerItem;
  if (item < count) body(item);
}

// Calls body(i) for each i below `count`, in a thread of its own.
template <class Body>
void ForEach(cudaStream_t stream, int64_t count, Body body) {
  Launch(stream, {CeilDiv(count, kBlockThreads)}, ForEachKernel<1, Body>, count, body);
}

// Calls body(i) for each i below `count`, in all the lanes of a warp of its own.
template <class Body>
void ForEachByWarp(cudaStream_t stream, int64_t count, Body body) {
  Launch(stream, {CeilDiv(count * kLanes, kBlockThreads)}, ForEachKernel<kLanes, Body>, count,
         body);
}

}  // namespace kerneldb::gpu
