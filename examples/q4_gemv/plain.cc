// One weight at a time.
#include <kerneldb/call.h>

void Gemv(const kerneldb::Call& call) {
  const auto weights = call.Input<kerneldb::Int4x2>("weights");
  const auto scales = call.Input<kerneldb::Fp16>("scales");
  const auto x = call.Input("x");
  const auto out = call.Output("out");
#pragma omp parallel for num_threads(call.threads())
  for (int64_t row = 0; row < out.size; ++row) {
    float sum = 0;
    for (int64_t first = 0; first < x.size; first += 32) {
      const int64_t index = row * x.size + first;
      float block = 0;
      for (int i = 0; i < 32; ++i) block += Unpack(weights.data, index + i) * x[first + i];
      sum += scales[index / 32] * block;
    }
    out[row] = sum;
  }
}

KERNELDB_KERNEL(Gemv)
