// gemm-divide-sum: out[b, 0] = scaling_factor × Σ_h (x · weightᵀ)[b, h] / 2,
// for x[batch_size, input_size] and weight[hidden_size, input_size].
#include <kerneldb/call.h>

void GemmDivideSum(const kerneldb::Call& call) {
  const auto x = call.Input("x");
  const auto weight = call.Input("weight");
  const auto out = call.Output("out");
  const int64_t input = call.Size("input_size"), hidden = call.Size("hidden_size");

  for (int64_t b = 0; b < out.size; ++b) {
    double sum = 0;
    for (int64_t h = 0; h < hidden; ++h) {
      float product = 0;
      for (int64_t i = 0; i < input; ++i) product += x[b * input + i] * weight[h * input + i];
      sum += product / 2;
    }
    out[b] = sum * call.Scalar("scaling_factor");
  }
}

KERNELDB_KERNEL(GemmDivideSum)
