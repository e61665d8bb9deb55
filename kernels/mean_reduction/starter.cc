// mean-reduction: `out` is the mean of x[batch_size, dim1, dim2] over the axis `dim`.
#include <kerneldb/call.h>

void Mean(const kerneldb::Call& call) {
  const auto x = call.Input("x");
  const auto out = call.Output("out");
  const int64_t dim = (call.Size("dim") + 3) % 3;

  // See x as [outer, rows, columns], to be averaged over its rows.
  const int64_t rows = x.shape[dim];
  int64_t columns = 1;
  for (int64_t axis = dim + 1; axis < 3; ++axis) columns *= x.shape[axis];

  for (int64_t outer = 0; outer < out.size / columns; ++outer) {
    for (int64_t column = 0; column < columns; ++column) {
      double sum = 0;
      for (int64_t row = 0; row < rows; ++row) sum += x[(outer * rows + row) * columns + column];
      out[outer * columns + column] = sum / rows;
    }
  }
}

KERNELDB_KERNEL(Mean)
