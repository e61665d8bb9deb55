#include <kerneldb/cuda.h>

#include "engine/worker/cuda/launches.h"

namespace kerneldb::worker {
namespace {

constexpr int kThreads = 256;
constexpr int kChains = 8;  // Independent operations, to cover each one's latency.
constexpr int kRounds = 8192;

__device__ size_t FirstIndex() { return size_t{blockIdx.x} * kThreads + threadIdx.x; }
__device__ size_t IndexStep() { return size_t{gridDim.x} * kThreads; }

// As many as every supported GPU can run at once.
unsigned Blocks() { return gpu::Multiprocessors() * 1024 / kThreads; }

__global__ void Gate(GateFlags* flags, int64_t cycles) {
  const int64_t start = clock64();
  while (flags->open == 0) {
    if (clock64() - start < cycles) continue;
    flags->timed_out = 1;
    return;
  }
}

__global__ void AddChecksum(const uint4* words, size_t count, Checksum* total) {
  Checksum sum = 0;
  for (size_t i = FirstIndex(); i < count; i += IndexStep()) {
    const uint4 word = words[i];
    const Checksum odd = (8 * i + 1) * 0x9e3779b97f4a7c15;
    sum += word.x * odd + word.y * (odd + 2) + word.z * (odd + 4) + word.w * (odd + 6);
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(0xffffffff, sum, distance);
  }
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void Invert(uint4* words, size_t count) {
  for (size_t i = FirstIndex(); i < count; i += IndexStep()) {
    const uint4 word = words[i];
    words[i] = {~word.x, ~word.y, ~word.z, ~word.w};
  }
}

__global__ void Read(const float4* values, size_t count, float* sink) {
  float sum = 0;
#pragma unroll 8
  for (size_t i = FirstIndex(); i < count; i += IndexStep()) {
    const float4 value = __ldcs(values + i);
    sum += value.x + value.y + value.z + value.w;
  }
  if (sum == -1) *sink = sum;
}

__global__ void MultiplyAdd(float factor, float term, float* sink) {
  float chains[kChains];
#pragma unroll
  for (int i = 0; i < kChains; ++i) chains[i] = static_cast<float>(threadIdx.x + i);
#pragma unroll 32
  for (int round = 0; round < kRounds; ++round) {
#pragma unroll
    for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * factor + term;
  }
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kChains; ++i) sum += chains[i];
  if (sum == -1) *sink = sum;
}

}  // namespace

void LaunchGate(cudaStream_t stream, GateFlags* flags, int64_t cycles) {
  Gate<<<1, 1, 0, stream>>>(flags, cycles);
  gpu::Check(cudaGetLastError());
}

void LaunchChecksum(cudaStream_t stream, DeviceBytes memory, Checksum* sum) {
  const auto* words = reinterpret_cast<const uint4*>(memory.data());
  AddChecksum<<<Blocks(), kThreads, 0, stream>>>(words, memory.size() / sizeof(uint4), sum);
  gpu::Check(cudaGetLastError());
}

void LaunchInvert(cudaStream_t stream, DeviceBytes memory) {
  auto* words = reinterpret_cast<uint4*>(memory.data());
  Invert<<<Blocks(), kThreads, 0, stream>>>(words, memory.size() / sizeof(uint4));
  gpu::Check(cudaGetLastError());
}

void LaunchRead(cudaStream_t stream, DeviceBytes memory, float* sink) {
  const auto* values = reinterpret_cast<const float4*>(memory.data());
  Read<<<Blocks(), kThreads, 0, stream>>>(values, memory.size() / sizeof(float4), sink);
  gpu::Check(cudaGetLastError());
}

double LaunchArithmetic(cudaStream_t stream, float* sink) {
  MultiplyAdd<<<Blocks(), kThreads, 0, stream>>>(0.999F, 0.37F, sink);
  gpu::Check(cudaGetLastError());
  return 2.0 * kChains * kRounds * kThreads * Blocks();
}

}  // namespace kerneldb::worker
