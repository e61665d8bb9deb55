// The module's steps in order: the whole product on oneDNN, then divide, sum and scale.
#include <kerneldb/call.h>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/onednn.h"
#include "kernels/cpu/parallel.h"

namespace kerneldb::gemm_divide_sum {
namespace {

class Baseline {
 public:
  explicit Baseline(const Call& call)
      : product_(call.Size("batch_size") * call.Size("hidden_size")) {}

  void Run(const Call& call) {
    const int64_t batch = call.Size("batch_size"), input = call.Size("input_size");
    const int64_t hidden = call.Size("hidden_size");
    const double scaling_factor = call.Scalar("scaling_factor");
    const auto out = call.Output("out");

    cpu::Gemm(call.threads(), batch, hidden, input, {call.Input("x").data, input},
              {call.Input("weight").data, input, /*transposed=*/true}, product_.data(), hidden);
    cpu::ParallelFor(call.threads(), batch, [&](int64_t b, int) {
      const float* row = product_.data() + b * hidden;
      double sum = 0;
      for (int64_t h = 0; h < hidden; ++h) sum += row[h] / 2;
      out[b] = sum * scaling_factor;
    });
  }

 private:
  cpu::Buffer product_;
};

}  // namespace
}  // namespace kerneldb::gemm_divide_sum

KERNELDB_KERNEL(kerneldb::gemm_divide_sum::Baseline)
