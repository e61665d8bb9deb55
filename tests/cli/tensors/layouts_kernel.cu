// A kernel for layouts_problem.cc on a GPU. Set-up takes its own copy of the table.
#include <kerneldb/call.h>
#include <kerneldb/cuda.h>

using kerneldb::Tensor;

__global__ void Update(Tensor<const float> a, const float* table, const uint16_t* pages,
                       Tensor<float> c, Tensor<float> copy) {
  const int64_t i = blockIdx.x, j = threadIdx.x;
  const float value = a.data[i * a.strides[0] + j * a.strides[1]];
  c.data[i * c.strides[0] + j] += value * table[pages[j]];
  copy.data[i * copy.strides[0] + j] = value;
}

class Layouts {
 public:
  explicit Layouts(const kerneldb::Call& call) : table_(call.Size("C")) {
    kerneldb::gpu::Check(cudaMemcpyAsync(table_.data(), call.Input("table").data,
                                         sizeof(float) * call.Size("C"), cudaMemcpyDeviceToDevice,
                                         call.stream<cudaStream_t>()));
  }

  void Run(const kerneldb::Call& call) const {
    Update<<<call.Size("Rows"), call.Size("C"), 0, call.stream<cudaStream_t>()>>>(
        call.Input("a"), table_.data(), call.Input<uint16_t>("pages").data, call.Output("c"),
        call.Output("copy"));
  }

 private:
  kerneldb::gpu::Buffer<float> table_;
};

KERNELDB_KERNEL(Layouts)
