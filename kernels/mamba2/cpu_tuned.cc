// The final state of a head is one small product, Xᵀ · (decay × B), where a step's decay is the
// exponential of the sum of A over the later steps. Nothing else in the module reaches the result.
//
// Reading the inputs and multiplying them take about equally long, so the two must overlap. One
// head's data is scattered, but that of all heads over a run of steps is contiguous: a thread takes
// such a chunk at a time, and prefetches the next into L2 from inside the product's inner loop.
#include <hwy/cache_control.h>
#include <kerneldb/call.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mamba2/cpu_tuned.cc"
#include <hwy/foreach_target.h>

#include "kernels/mamba2/quads-inl.h"
#include "kernels/mamba2/state-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {
namespace {

// For one sequence; `decay` has room for whole vectors. The sums are kept in float64, as exp turns
// their absolute error into a relative one.
void ComputeDecay(const float* a, int64_t length, int64_t heads, double* later, float* decay) {
  std::fill_n(later, heads, 0.0);
  for (int64_t step = (length - 1) * heads; step >= 0; step -= heads) {
    PrefetchToL2(a + length * heads + step);
#pragma omp simd simdlen(4)
    for (int64_t head = 0; head < heads; ++head) {
      decay[step + head] = later[head];
      later[head] += a[step + head];
    }
  }
  for (int64_t i = 0; i < length * heads; i += kLanes) StoreVec(Exp(LoadVec(decay + i)), decay + i);
}

}  // namespace
}  // namespace kerneldb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerneldb::cpu {
namespace {

HWY_EXPORT(AddChunk);
HWY_EXPORT(ComputeDecay);

class TunedMamba2 {
 public:
  explicit TunedMamba2(const Call& call)
      : batch_(call.Size("batch_size")),
        length_(call.Size("seq_length")),
        heads_(call.Size("n_heads")),
        d_head_(call.Size("d_head")),
        d_state_(call.Size("d_state")),
        state_size_(RoundUp(d_head_, kLineFloats) * RoundUp(d_state_, kLineFloats)),
        chunk_steps_(ChunkSteps(heads_ * (d_head_ + d_state_))),
        later_(call.threads(), 2 * heads_),
        decay_(call.threads(), length_ * heads_ + kLineFloats),
        packed_(call.threads(), Chunk::kMostCopies * chunk_steps_ * RoundUp(d_state_, kLineFloats)),
        states_(call.threads(), heads_ * state_size_) {}

  // A task is a run of sequences, so that the next chunk in memory is the same thread's. Heads are
  // shared out only if the sequences are too few.
  void Run(const Call& call) {
    tensors_ = {call.Input("X").data, call.Input("A").data, call.Input("B").data,
                call.Output("out").data};
    const int64_t runs = std::min<int64_t>(CeilDiv(batch_, 4), 32 * call.threads());
    const int64_t groups = std::min(heads_, CeilDiv(call.threads(), runs));
    ParallelFor(call.threads(), runs * groups, [&](int64_t task, int thread) {
      const Range run = Share(batch_, runs, task / groups);
      const Range heads = Share(heads_, groups, task % groups);
      for (int64_t i = run.begin; i < run.end(); ++i) RunSequence(i, heads, thread);
      hwy::FlushStream();
    });
  }

 private:
  struct Tensors {
    const float *x, *a, *b;
    float* out;
  };

  // This chunk and the next must fit in L2 with room to spare.
  static int64_t ChunkSteps(int64_t step_floats) {
    return std::clamp<int64_t>(L2Floats() / 6 / step_floats / 16 * 16, 16, Chunk::kMaxSteps);
  }

  void RunSequence(int64_t sequence, Range heads, int thread) const {
    const auto compute_decay = HWY_DYNAMIC_DISPATCH(ComputeDecay);
    const auto add_chunk = HWY_DYNAMIC_DISPATCH(AddChunk);
    compute_decay(tensors_.a + sequence * length_ * heads_, length_, heads_,
                  reinterpret_cast<double*>(later_[thread]), decay_[thread]);

    for (int64_t t = 0; t < length_; t += chunk_steps_) {
      const int64_t steps = std::min(chunk_steps_, length_ - t);
      const int64_t first = (sequence * length_ + t) * heads_;
      add_chunk({.steps = steps,
                 .heads = heads_,
                 .d_head = d_head_,
                 .d_state = d_state_,
                 .own_heads = heads,
                 .x = tensors_.x + first * d_head_,
                 .b = tensors_.b + first * d_state_,
                 .decay = decay_[thread] + t * heads_,
                 .packed = packed_[thread],
                 .state = states_[thread],
                 .out = tensors_.out + sequence * heads_ * d_head_ * d_state_,
                 .first = t == 0,
                 .last = t + steps == length_});
    }
  }

  int64_t batch_, length_, heads_, d_head_, d_state_;
  int64_t state_size_, chunk_steps_;
  Buffers later_;  // Of doubles.
  Buffers decay_, packed_, states_;
  Tensors tensors_{};
};

}  // namespace
}  // namespace kerneldb::cpu

KERNELDB_KERNEL(kerneldb::cpu::TunedMamba2)
#endif
