// The final state of a head is one small product, Xᵀ · (decay × B), where a step's decay is the
// exponential of the sum of A over the later steps. Nothing else in the module reaches the result.
//
// Reading the inputs and multiplying them take about equally long, so the two must overlap. One
// head's data is scattered, but that of all heads over a run of steps is contiguous: a thread takes
// such a chunk at a time, and prefetches the next into L2 from inside the product's inner loop.
#include <kerneldb/call.h>

#include <algorithm>
#include <vector>

#include "kernels/cpu/matmul.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mamba2/cpu_tuned.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {
namespace {

// In place. `values` has room for whole vectors.
void Exponentiate(float* values, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) StoreVec(Exp(LoadVec(values + i)), values + i);
}

// Packs decay × B for one head as the right operand of a product. `b` and `decay` point at that
// head's first step.
void PackDecayed(const float* b, const float* decay, int64_t steps, int64_t heads, int64_t d_state,
                 float* packed, const float* ahead) {
  constexpr int64_t kWidth = 2 * kLanes;
  for (int64_t n = 0; n < d_state; n += kLanes) {
    float* to = packed + n / kWidth * steps * kWidth + n % kWidth;
    const int64_t count = std::min(kLanes, d_state - n);
    for (int64_t t = 0; t < steps; ++t, to += kWidth, ahead += count) {
      const float* from = b + t * heads * d_state + n;
      PrefetchToL2(ahead);
      if (count == kLanes) {
        StoreVec(LoadVec(from) * Splat(decay[t * heads]), to);
      } else {
        for (int64_t i = 0; i < count; ++i) to[i] = from[i] * decay[t * heads];
      }
    }
  }
}

}  // namespace
}  // namespace kerneldb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerneldb::cpu {
namespace {

HWY_EXPORT(Exponentiate);
HWY_EXPORT(PackDecayed);

class TunedMamba2 {
 public:
  explicit TunedMamba2(const Call& call)
      : batch_(call.Size("batch_size")),
        length_(call.Size("seq_length")),
        heads_(call.Size("n_heads")),
        d_head_(call.Size("d_head")),
        d_state_(call.Size("d_state")),
        chunks_(CeilDiv(length_,
                        std::max<int64_t>(32, L2Floats() / 3 / (heads_ * (d_head_ + d_state_))))),
        decay_(call.threads(), length_ * heads_ + Lanes()),
        packed_(call.threads(), PackedSize(CeilDiv(length_, chunks_), d_state_)) {}

  void Run(const Call& call) {
    const Tensors tensors = {call.Input("X").data, call.Input("A").data, call.Input("B").data,
                             call.Output("out").data};
    const int64_t runs = std::min<int64_t>(batch_, 32 * call.threads());
    const int64_t groups = std::min(heads_, CeilDiv(call.threads(), batch_));
    ParallelFor(call.threads(), runs * groups, [&](int64_t task, int thread) {
      const Range run = Share(batch_, runs, task / groups);
      const Range heads = Share(heads_, groups, task % groups);
      for (int64_t i = run.begin; i < run.end(); ++i) RunSequence(tensors, i, heads, thread);
    });
  }

 private:
  struct Tensors {
    const float *x, *a, *b;
    float* out;
  };

  // The sums are kept in float64, as exp turns their absolute error into a relative one.
  void ComputeDecay(const float* a, Range heads, float* decay) const {
    for (int64_t head = heads.begin; head < heads.end(); ++head) {
      double later = 0;
      for (int64_t i = (length_ - 1) * heads_ + head; i >= 0; i -= heads_) {
        decay[i] = later;
        later += a[i];
      }
    }
    HWY_DYNAMIC_DISPATCH(Exponentiate)(decay, length_ * heads_);
  }

  void RunSequence(const Tensors& tensors, int64_t sequence, Range heads, int thread) const {
    float* decay = decay_[thread];
    ComputeDecay(tensors.a + sequence * length_ * heads_, heads, decay);
    const auto pack_decayed = HWY_DYNAMIC_DISPATCH(PackDecayed);

    for (int64_t chunk = 0; chunk < chunks_; ++chunk) {
      const Range steps = Share(length_, chunks_, chunk);
      const int64_t first = (sequence * length_ + steps.begin) * heads_;
      for (int64_t head = heads.begin; head < heads.end(); ++head) {
        // Each head prefetches its share of the next chunk.
        const int64_t ahead = first + steps.size * (heads_ + head);
        float* state = tensors.out + (sequence * heads_ + head) * d_head_ * d_state_;
        pack_decayed(tensors.b + (first + head) * d_state_, decay + steps.begin * heads_ + head,
                     steps.size, heads_, d_state_, packed_[thread], tensors.b + ahead * d_state_);
        Multiply({.rows = d_head_,
                  .columns = d_state_,
                  .depth = steps.size,
                  .a = tensors.x + (first + head) * d_head_,
                  .a_stride = heads_ * d_head_,
                  .a_transposed = true,
                  .b = packed_[thread],
                  .start = chunk > 0 ? state : nullptr,
                  .start_stride = d_state_,
                  .c = state,
                  .c_stride = d_state_,
                  .ahead = tensors.x + ahead * d_head_,
                  .ahead_size = steps.size * d_head_});
      }
    }
  }

  int64_t batch_, length_, heads_, d_head_, d_state_;
  int64_t chunks_;
  Buffers decay_, packed_;
};

}  // namespace
}  // namespace kerneldb::cpu

KERNELDB_KERNEL(kerneldb::cpu::TunedMamba2)
#endif
