// Σ_h (x · weightᵀ)[b, h] = x[b] · Σ_h weight[h]. So sum the weight's columns first, and the matrix
// product becomes a matrix-vector one: each input is read once, and memory is the only limit.
#include <kerneldb/call.h>

#include "../cuda/column_sums.cuh"

namespace kerneldb::gpu {
namespace {

// One block for each row. Rows are aligned for vector loads if their width is a multiple of 4.
__global__ void __launch_bounds__(kBlockThreads)
    DotRows(const float* __restrict__ x, const float* __restrict__ weights, int64_t width,
            float* __restrict__ out) {
  const float* row = x + blockIdx.x * width;
  float sum = 0;
  if (width % 4 == 0) {
#pragma unroll 4
    for (int64_t i = threadIdx.x * 4; i < width; i += kBlockThreads * 4) {
      AddDot(sum, __ldcs(&Vector(row[i])), Vector(weights[i]));
    }
  } else {
#pragma unroll 8
    for (int64_t i = threadIdx.x; i < width; i += kBlockThreads) sum += row[i] * weights[i];
  }

  float* warp_sums = SharedMemory<float>();
  sum = WarpSum(sum);
  if (Lane() == 0) warp_sums[threadIdx.x / kLanes] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int warp = 1; warp < kBlockThreads / kLanes; ++warp) sum += warp_sums[warp];
  out[blockIdx.x] = sum;
}

class GemmDivideSum {
 public:
  explicit GemmDivideSum(const Call& call)
      : width_(call.Size("input_size")),
        sums_(1, call.Size("hidden_size"), width_),
        folded_weight_(width_) {}

  void Run(const Call& call) const {
    const auto stream = call.stream<cudaStream_t>();
    sums_.Run(stream, call.Input("weight").data, call.Scalar("scaling_factor") / 2,
              folded_weight_.data());
    Launch(stream, {call.Size("batch_size"), kBlockThreads, kBlockThreads / kLanes * sizeof(float)},
           DotRows, call.Input("x").data, folded_weight_.data(), width_, call.Output("out").data);
  }

 private:
  int64_t width_;
  ColumnSums sums_;
  Buffer<> folded_weight_;
};

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::GemmDivideSum)
