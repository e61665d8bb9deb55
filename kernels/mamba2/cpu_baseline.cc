// The module's steps in order, for each head: the decay within each block of steps, the block's
// state as a product on oneDNN, then the recurrence between the blocks. The blocks' own outputs,
// which the module computes from C and then drops, are left out.
#include <kerneldb/call.h>

#include <algorithm>
#include <cmath>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/onednn.h"
#include "kernels/cpu/parallel.h"

namespace kerneldb::mamba2 {
namespace {

class Baseline {
 public:
  explicit Baseline(const Call& call)
      : length_(call.Size("seq_length")),
        heads_(call.Size("n_heads")),
        d_head_(call.Size("d_head")),
        d_state_(call.Size("d_state")),
        block_(std::min(length_, call.Size("block_len"))),
        decayed_(call.threads(), block_ * d_state_),
        block_state_(call.threads(), d_head_ * d_state_) {}

  void Run(const Call& call) {
    const Inputs inputs = {call.Input("X").data, call.Input("A").data, call.Input("B").data};
    const auto out = call.Output("out");
    const int64_t size = d_head_ * d_state_;
    cpu::ParallelFor(call.threads(), out.size / size, [&](int64_t task, int thread) {
      float* state = &out[task * size];
      std::fill_n(state, size, 0.f);
      double later = 0;  // The sum of A over the blocks after this one.
      for (int64_t t = (length_ - 1) / block_ * block_; t >= 0; t -= block_) {
        const int64_t first = (task / heads_ * length_ + t) * heads_ + task % heads_;
        const float decay = std::exp(later);
        later += BlockState(inputs, first, std::min(block_, length_ - t), thread);
        for (int64_t i = 0; i < size; ++i) state[i] += decay * block_state_[thread][i];
      }
    });
  }

 private:
  struct Inputs {
    const float *x, *a, *b;
  };

  // `first` indexes A. Returns the sum of A over the block.
  double BlockState(const Inputs& inputs, int64_t first, int64_t steps, int thread) const {
    float* decayed = decayed_[thread];
    double later = 0;
    for (int64_t t = steps - 1; t >= 0; --t) {
      const int64_t step = first + t * heads_;
      const float decay = std::exp(later);
      for (int64_t n = 0; n < d_state_; ++n) {
        decayed[t * d_state_ + n] = decay * inputs.b[step * d_state_ + n];
      }
      later += inputs.a[step];
    }
    cpu::Gemm(1, d_head_, d_state_, steps,
              {inputs.x + first * d_head_, heads_ * d_head_, /*transposed=*/true},
              {decayed, d_state_}, block_state_[thread], d_state_);
    return later;
  }

  int64_t length_, heads_, d_head_, d_state_, block_;
  cpu::Buffers decayed_, block_state_;
};

}  // namespace
}  // namespace kerneldb::mamba2

KERNELDB_KERNEL(kerneldb::mamba2::Baseline)
