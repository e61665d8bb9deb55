// The module's steps in order: the whole product on cuBLAS, then divide, sum and scale.
#include <kerneldb/call.h>

#include "../cuda/blas.cuh"

namespace kerneldb::gpu {
namespace {

void Multiply(cudaStream_t stream, float* values, int64_t count, float factor) {
  ForEach(stream, count, [=] __device__(int64_t i) { values[i] *= factor; });
}

void SumRows(cudaStream_t stream, const float* matrix, int64_t rows, int64_t columns, float* sums) {
  ForEachByWarp(stream, rows, [=] __device__(int64_t row) {
    float sum = 0;
    for (int64_t i = Lane(); i < columns; i += kLanes) sum += matrix[row * columns + i];
    sum = WarpSum(sum);
    if (Lane() == 0) sums[row] = sum;
  });
}

class GemmDivideSum {
 public:
  explicit GemmDivideSum(const Call& call)
      : batch_(call.Size("batch_size")),
        hidden_(call.Size("hidden_size")),
        product_(batch_ * hidden_) {}

  void Run(const Call& call) const {
    const auto stream = call.stream<cudaStream_t>();
    float* out = call.Output("out").data;
    blas_.Linear(stream, batch_, call.Size("input_size"), hidden_, call.Input("x").data,
                 call.Input("weight").data, product_.data());
    Multiply(stream, product_.data(), batch_ * hidden_, 0.5F);
    SumRows(stream, product_.data(), batch_, hidden_, out);
    Multiply(stream, out, batch_, static_cast<float>(call.Scalar("scaling_factor")));
  }

 private:
  int64_t batch_;
  int64_t hidden_;
  Buffer<> product_;
  Blas blas_;
};

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::GemmDivideSum)
