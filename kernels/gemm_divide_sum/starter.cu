// gemm-divide-sum: out[b, 0] = scaling_factor × Σ_h (x · weightᵀ)[b, h] / 2, for
// x[batch_size, input_size] and weight[hidden_size, input_size].
#include <kerneldb/call.h>
#include <kerneldb/cuda.h>

// One warp for each row of x. Its 32 lanes share the row.
__global__ void GemmDivideSumKernel(const float* x, const float* weight, float* out, int64_t inputs,
                                    int64_t hidden, double scaling_factor) {
  const int64_t b = blockIdx.x;
  double sum = 0;
  for (int64_t h = 0; h < hidden; ++h) {
    for (int64_t i = threadIdx.x; i < inputs; i += 32) {
      sum += x[b * inputs + i] * weight[h * inputs + i];
    }
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(0xffffffff, sum, distance);
  }
  if (threadIdx.x == 0) out[b] = sum / 2 * scaling_factor;
}

void GemmDivideSum(const kerneldb::Call& call) {
  const auto stream = call.stream<cudaStream_t>();
  const unsigned blocks = call.Size("batch_size");
  GemmDivideSumKernel<<<blocks, 32, 0, stream>>>(
      call.Input("x").data, call.Input("weight").data, call.Output("out").data,
      call.Size("input_size"), call.Size("hidden_size"), call.Scalar("scaling_factor"));
}

KERNELDB_KERNEL(GemmDivideSum)
