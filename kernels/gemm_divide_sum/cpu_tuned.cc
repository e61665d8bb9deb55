// The sum over the hidden axis commutes with the product:
//
//   Σ_h (x · weightᵀ)[b, h] = x[b, :] · Σ_h weight[h, :]
//
// So the weight's columns are summed first, on every call, and the matrix product becomes a
// matrix-vector one. What is left is one pass over each input, at the speed of memory.
#include <kerneldb/call.h>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/reduce.h"

namespace kerneldb::gemm_divide_sum {
namespace {

class Tuned {
 public:
  explicit Tuned(const Call& call)
      : sums_(call.threads(), 1, call.Size("hidden_size"), call.Size("input_size")),
        columns_(call.Size("input_size")) {}

  void Run(const Call& call) {
    sums_.Run(call.Input("weight").data, 1, columns_.data());
    cpu::RowSums(call.threads(), call.Size("batch_size"), call.Size("input_size"),
                 call.Input("x").data, columns_.data(), call.Scalar("scaling_factor") / 2,
                 call.Output("out").data);
  }

 private:
  cpu::ColumnSums sums_;
  cpu::Buffer columns_;
};

}  // namespace
}  // namespace kerneldb::gemm_divide_sum

KERNELDB_KERNEL(kerneldb::gemm_divide_sum::Tuned)
