// RMSNorm as its formula reads.
#include <kerneldb/call.h>

#include <cmath>

void RmsNorm(const kerneldb::Call& call) {
  const auto x = call.Input("x");
  const auto weight = call.Input("weight");
  const int64_t rows = x.shape[0], columns = x.shape[1];
  const auto out = call.Output("out", {rows, columns});
  const double epsilon = call.Scalar("epsilon");

  for (int64_t row = 0; row < rows; ++row) {
    const int64_t first = row * columns;
    double squares = 0;
    for (int64_t c = 0; c < columns; ++c) squares += x[first + c] * x[first + c];
    const double rms = std::sqrt(squares / columns + epsilon);
    for (int64_t c = 0; c < columns; ++c) out[first + c] = x[first + c] / rms * weight[c];
  }
}

KERNELDB_KERNEL(RmsNorm)
