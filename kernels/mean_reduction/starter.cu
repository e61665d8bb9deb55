// mean-reduction: `out` is the mean of x[batch_size, dim1, dim2] over the axis `dim`.
#include <kerneldb/call.h>
#include <kerneldb/cuda.h>

// x is seen as [outer, rows, columns], to be averaged over its rows. One thread for each result.
__global__ void MeanKernel(const float* x, float* out, int64_t results, int64_t rows,
                           int64_t columns) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= results) return;
  const int64_t outer = i / columns;
  const int64_t column = i % columns;
  double sum = 0;
  for (int64_t row = 0; row < rows; ++row) sum += x[(outer * rows + row) * columns + column];
  out[i] = sum / rows;
}

void Mean(const kerneldb::Call& call) {
  const auto x = call.Input("x");
  const auto out = call.Output("out");
  const int64_t dim = (call.Size("dim") + 3) % 3;
  int64_t columns = 1;
  for (int64_t axis = dim + 1; axis < 3; ++axis) columns *= x.shape[axis];

  const auto stream = call.stream<cudaStream_t>();
  const unsigned blocks = (out.size + 255) / 256;
  MeanKernel<<<blocks, 256, 0, stream>>>(x.data, out.data, out.size, x.shape[dim], columns);
}

KERNELDB_KERNEL(Mean)
