#include <kerneldb/cuda.h>

#include "engine/worker/cuda/grid.cuh"
#include "engine/worker/cuda/launches.h"

namespace kerneldb::worker {
namespace {

constexpr int kChains = 8;  // Independent operations, to cover each one's latency.
constexpr int kRounds = 8192;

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
  ForEachLoaded(words, count, [&](size_t i, uint4 word) {
    const Checksum odd = (8 * i + 1) * 0x9e3779b97f4a7c15;
    sum += word.x * odd + word.y * (odd + 2) + word.z * (odd + 4) + word.w * (odd + 6);
  });
  AddToTotal(sum, total);
}

__global__ void Invert(uint4* words, size_t count) {
  ForEachLoaded(words, count,
                [&](size_t i, uint4 word) { words[i] = {~word.x, ~word.y, ~word.z, ~word.w}; });
}

// `sink` is null, but the compiler cannot know that, and so keeps the loads.
__global__ void Read(const uint4* words, size_t count, unsigned* sink) {
  unsigned bits = 0;
  ForEachLoaded(words, count,
                [&](size_t, uint4 word) { bits ^= word.x ^ word.y ^ word.z ^ word.w; });
  if (bits == 1 && sink != nullptr) *sink = bits;
}

__global__ void ReadClocks(ClockReading* reading) {
  reading->cycles = clock64();
#ifdef __CUDACC__
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(reading->nanoseconds));
  asm volatile("mov.u32 %0, %%smid;" : "=r"(reading->multiprocessor));
#else
  reading->nanoseconds = emulator::GlobalTimer();
  reading->multiprocessor = 0;
#endif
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
  const size_t count = memory.size() / sizeof(uint4);
  AddChecksum<<<BlocksFor(count), kThreads, 0, stream>>>(words, count, sum);
  gpu::Check(cudaGetLastError());
}

void LaunchInvert(cudaStream_t stream, DeviceBytes memory) {
  auto* words = reinterpret_cast<uint4*>(memory.data());
  const size_t count = memory.size() / sizeof(uint4);
  Invert<<<BlocksFor(count), kThreads, 0, stream>>>(words, count);
  gpu::Check(cudaGetLastError());
}

void LaunchRead(cudaStream_t stream, DeviceBytes memory) {
  const auto* words = reinterpret_cast<const uint4*>(memory.data());
  const size_t count = memory.size() / sizeof(uint4);
  // With a block for each tile, no multiprocessor is left with work when the others have finished.
  Read<<<count / kTileItems + 1, kThreads, 0, stream>>>(words, count, nullptr);
  gpu::Check(cudaGetLastError());
}

void LaunchClockReading(cudaStream_t stream, ClockReading* reading) {
  ReadClocks<<<1, 1, 0, stream>>>(reading);
  gpu::Check(cudaGetLastError());
}

double LaunchArithmetic(cudaStream_t stream, float* sink) {
  MultiplyAdd<<<BlocksFor(), kThreads, 0, stream>>>(0.999F, 0.37F, sink);
  gpu::Check(cudaGetLastError());
  return 2.0 * kChains * kRounds * kThreads * BlocksFor();
}

}  // namespace kerneldb::worker
