#include <cooperative_groups.h>
#include <cuda_pipeline_primitives.h>

#include "../../kernels/cuda/blas.cuh"
#include "planted.h"

namespace kerneldb::planted {
namespace {

using enum Mistake;

constexpr int kThreads = 64;
constexpr int kRounds = 2;
constexpr int kBlocks = kSummedValues / (kRounds * kThreads * 8);

// Each thread sums 8 values a round: 4 that it loads, and 4 that it copies to shared memory.
__device__ float SumOfRound(Mistake mistake, const float* x, int round) {
  float4* copies = gpu::SharedMemory<float4>();
  int first = ((blockIdx.x * kRounds + round) * kThreads + threadIdx.x) * 8;
  if (mistake == kIndexOverflow) first = first * (1 << 22) / (1 << 22);
  const int skew = mistake == kMisalignedCopy ? 1 : 0;
  __pipeline_memcpy_async(&copies[threadIdx.x], x + first + skew, 16);
  __pipeline_commit();
  const int offset = mistake == kMisalignedVector ? 2 : mistake == kReadPastEnd ? 8 : 4;
  float4 sum = gpu::Vector(x[first + offset]);
  if (mistake != kNoWaitForCopy) __pipeline_wait_prior(0);

  // NOLINTNEXTLINE(bugprone-branch-clone): two barriers where there should be one is the mistake.
  if (mistake == kBarrierInBranch && threadIdx.x < gpu::kLanes) {
    __syncthreads();
  } else if (mistake != kNoBlockBarrier) {
    __syncthreads();
  }
  gpu::Add(sum, copies[(mistake == kSharedPastEnd ? kThreads : kThreads - 1) - threadIdx.x]);
  if (mistake != kNoBarrierBeforeReuse) __syncthreads();
  return sum.x + sum.y + sum.z + sum.w;
}

__global__ void SumKernel(Mistake mistake, const float* x, float* sums) {
  if (mistake == kEarlyExit && threadIdx.x == 5) return;
  float sum = 0;
  for (int round = 0; round < kRounds; ++round) sum += SumOfRound(mistake, x, round);

  float* shared = gpu::SharedMemory<float>();
  shared[threadIdx.x] = sum;
  if (mistake != kNoWarpBarrier) __syncwarp();
  sum = gpu::WarpSum(shared[threadIdx.x ^ 1]);
  const int64_t warp = gpu::ThreadInGrid() / gpu::kLanes;
  if (gpu::Lane() == 0) sums[mistake == kWriteBeforeStart ? warp - 1 : warp] = sum;

  if (mistake != kNoGridBarrier) cooperative_groups::this_grid().sync();
  if (gpu::ThreadInGrid() > 0) return;
  for (int i = 1; i < kBlocks * kThreads / gpu::kLanes; ++i) sums[0] += sums[i];
}

gpu::Buffer<> Upload(const std::vector<float>& values) {
  gpu::Buffer<> buffer(values.size());
  gpu::Check(cudaMemcpy(buffer.data(), values.data(), values.size() * sizeof(float),
                        cudaMemcpyHostToDevice));
  return buffer;
}

std::vector<float> Download(const gpu::Buffer<>& buffer, size_t count) {
  std::vector<float> values(count);
  gpu::Check(
      cudaMemcpy(values.data(), buffer.data(), count * sizeof(float), cudaMemcpyDeviceToHost));
  return values;
}

}  // namespace

float Sum(const std::vector<float>& values, Mistake mistake) {
  const gpu::Buffer<> x = Upload(values);
  const gpu::Buffer<> sums(kBlocks * kThreads / gpu::kLanes);
  const gpu::Grid grid = {
      .blocks = mistake == kTooManyCooperatingBlocks ? gpu::Multiprocessors() + 1 : kBlocks,
      .threads = mistake == kTooManyThreads ? 1025U : kThreads,
      .shared_bytes = mistake == kTooMuchSharedMemory ? 49 << 10 : kThreads * sizeof(float4),
      .cooperative = true};
  gpu::Launch(nullptr, grid, SumKernel, mistake, mistake == kHostPointer ? values.data() : x.data(),
              sums.data());
  return Download(sums, 1)[0];
}

std::vector<float> Multiply(const ProductCase& p, const std::vector<float>& a,
                            const std::vector<float>& b, const std::vector<float>& c) {
  const gpu::Buffer<> left = Upload(a), right = Upload(b), result = Upload(c);
  const auto share = [&](const std::vector<float>& all) { return std::ssize(all) / p.batches; };
  const int64_t a_stride = (p.transpose_a ? p.rows : p.depth) + p.padding;
  const int64_t b_stride = (p.transpose_b ? p.depth : p.columns) + p.padding;
  gpu::Blas().Multiply(nullptr, {.rows = p.rows,
                                 .columns = p.columns,
                                 .depth = p.depth,
                                 .a = {left.data(), a_stride, share(a)},
                                 .b = {right.data(), b_stride, share(b)},
                                 .c = {result.data(), p.columns + p.padding, share(c)},
                                 .transpose = p.transpose_a   ? gpu::kTransposeA
                                              : p.transpose_b ? gpu::kTransposeB
                                                              : gpu::kNeither,
                                 .batches = p.batches,
                                 .scale = p.scale,
                                 .keep = p.keep});
  return Download(result, c.size());
}

}  // namespace kerneldb::planted
