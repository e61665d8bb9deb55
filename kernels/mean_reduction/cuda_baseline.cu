// The mean as it is defined: a thread for each result, which walks down its column.
#include <kerneldb/call.h>

#include "../cuda/gpu.cuh"
#include "axes.h"

namespace kerneldb::gpu {
namespace {

void Mean(const Call& call) {
  const mean_reduction::Axes axes(call);
  const float* x = call.Input("x").data;
  float* out = call.Output("out").data;
  ForEach(call.stream<cudaStream_t>(), axes.matrices * axes.columns, [=] __device__(int64_t i) {
    const float* column = x + i / axes.columns * axes.rows * axes.columns + i % axes.columns;
    double sum = 0;
    for (int64_t row = 0; row < axes.rows; ++row) sum += column[row * axes.columns];
    out[i] = static_cast<float>(sum / axes.rows);
  });
}

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::Mean)
