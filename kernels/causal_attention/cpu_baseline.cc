// The module's steps in order, on oneDNN: c_attn; for each head the whole square of scores, the
// mask, the softmax and the product with the values; then c_proj.
#include <kerneldb/call.h>

#include <algorithm>
#include <cmath>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/onednn.h"
#include "kernels/cpu/parallel.h"

namespace kerneldb::causal_attention {
namespace {

// Softmax of scale × row over its first `visible` elements; the rest become 0.
void MaskedSoftmax(float* row, int64_t visible, int64_t length, float scale) {
  const float largest = *std::max_element(row, row + visible);
  double total = 0;
  for (int64_t i = 0; i < visible; ++i) {
    row[i] = std::exp((row[i] - largest) * scale);
    total += row[i];
  }
  for (int64_t i = 0; i < visible; ++i) row[i] /= static_cast<float>(total);
  std::fill(row + visible, row + length, 0.f);
}

class Baseline {
 public:
  explicit Baseline(const Call& call)
      : batch_(call.Size("batch_size")),
        length_(call.Size("seq_len")),
        width_(call.Size("n_embd")),
        heads_(call.Size("n_head")),
        qkv_(batch_ * length_ * 3 * width_),
        y_(batch_ * length_ * width_),
        scores_(call.threads(), length_ * length_) {}

  void Run(const Call& call) {
    const int threads = call.threads();
    cpu::Linear(threads, batch_ * length_, width_, 3 * width_, call.Input("x").data,
                call.Input("c_attn.weight").data, call.Input("c_attn.bias").data, qkv_.data());
    cpu::ParallelFor(threads, batch_ * heads_, [&](int64_t task, int thread) {
      Attend(task / heads_, task % heads_, scores_[thread]);
    });
    cpu::Linear(threads, batch_ * length_, width_, width_, y_.data(),
                call.Input("c_proj.weight").data, call.Input("c_proj.bias").data,
                call.Output("out").data);
  }

 private:
  void Attend(int64_t sequence, int64_t head, float* scores) const {
    const int64_t size = width_ / heads_, stride = 3 * width_;
    const float* q = qkv_.data() + sequence * length_ * stride + head * size;
    const float* k = q + width_;
    const float* v = k + width_;
    cpu::Gemm(1, length_, length_, size, {q, stride}, {k, stride, /*transposed=*/true}, scores,
              length_);
    for (int64_t t = 0; t < length_; ++t) {
      MaskedSoftmax(scores + t * length_, t + 1, length_, 1 / std::sqrt(size));
    }
    cpu::Gemm(1, length_, size, length_, {scores, length_}, {v, stride},
              y_.data() + sequence * length_ * width_ + head * size, width_);
  }

  int64_t batch_, length_, width_, heads_;
  cpu::Buffer qkv_, y_;
  cpu::Buffers scores_;
};

}  // namespace
}  // namespace kerneldb::causal_attention

KERNELDB_KERNEL(kerneldb::causal_attention::Baseline)
