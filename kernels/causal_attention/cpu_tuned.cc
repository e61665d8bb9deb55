// Six sevenths of the arithmetic is the two projections, and the rest is two more products, so the
// aim is that the multiply-add units never wait.
//
// A task is one head of one sequence. It projects its own queries, keys and values, which then
// stay in the cache, and runs flash attention on them: a panel of queries meets a block of keys at
// a time, under an online softmax, and the masked half is never computed. The scores are held
// transposed, a query to a lane, so that the softmax needs no reduction across lanes and its
// result is already packed for the product with the values.
//
// Sequences go a few at a time, so that c_proj finds the heads' results still in the cache.
#include <kerneldb/call.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/matmul.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/causal_attention/cpu_tuned.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kQueries = 2 * kLanes;
constexpr int64_t kKeys = std::min<int64_t>(256, 4096 / kQueries);  // Scores take half of L1.
constexpr float kMasked = -std::numeric_limits<float>::infinity();

// For one vector of queries. All matrices here have a row stride of kQueries.
struct OnlineSoftmax {
  // Turns scores into weights, relative to the largest score so far. Returns the factor by which
  // that has changed the earlier weights.
  Vec Absorb(float* scores, int64_t keys) {
    Vec even = largest, odd = LoadVec(scores + (keys - 1) * kQueries);
    for (int64_t key = 0; key + 1 < keys; key += 2) {
      even = hn::Max(even, LoadVec(scores + key * kQueries));
      odd = hn::Max(odd, LoadVec(scores + (key + 1) * kQueries));
    }
    const Vec now = hn::Max(even, odd);
    Vec sum = Splat(0);
    for (int64_t key = 0; key < keys; ++key) {
      const Vec weight = Exp(LoadVec(scores + key * kQueries) - now);
      StoreVec(weight, scores + key * kQueries);
      sum += weight;
    }
    const Vec correction = Exp(largest - now);
    largest = now;
    total = hn::MulAdd(total, correction, sum);
    return correction;
  }

  Vec largest, total;
};

void ScaleRows(float* matrix, int64_t rows, Vec factor) {
  for (float* row = matrix; row < matrix + rows * kQueries; row += kQueries) {
    StoreVec(LoadVec(row) * factor, row);
  }
}

// Attention for the `count` queries from `first` on. A row of `qkv` is a token's query, key and
// value; `queries` and `sums` are scratch panels, `size` deep.
void AttendPanel(const float* qkv, int64_t stride, int64_t size, int64_t first, int64_t count,
                 float* queries, float* sums) {
  if (count < kQueries) std::fill_n(queries, size * kQueries, 0.f);
  Transpose(count, size, qkv + first * stride, stride, queries, kQueries);
  // No default constructor may run: GCC would compile it for another target than NEON's vectors.
  const OnlineSoftmax empty = {Splat(kMasked), Splat(0)};
  OnlineSoftmax softmax[2] = {empty, empty};
  for (int v = 0; v < 2; ++v) {
    ScaleRows(queries + v * kLanes, size, Splat(1 / std::sqrt(size)));
  }

  alignas(64) float scores[kKeys * kQueries];
  const int64_t blocks = CeilDiv(first + count, kKeys);
  for (int64_t block = 0; block < blocks; ++block) {
    const Range keys = Share(first + count, blocks, block);
    const float* key = qkv + keys.begin * stride + size;
    Multiply({.rows = keys.size,
              .columns = kQueries,
              .depth = size,
              .a = key,
              .a_stride = stride,
              .b = queries,
              .c = scores,
              .c_stride = kQueries});
    for (int64_t k = std::max(first, keys.begin); k < keys.end(); ++k) {
      std::fill_n(scores + (k - keys.begin) * kQueries, k - first, kMasked);
    }
    for (int v = 0; v < 2; ++v) {
      const Vec correction = softmax[v].Absorb(scores + v * kLanes, keys.size);
      if (block > 0) ScaleRows(sums + v * kLanes, size, correction);
    }
    Multiply({.rows = size,
              .columns = kQueries,
              .depth = keys.size,
              .a = key + size,
              .a_stride = stride,
              .a_transposed = true,
              .b = scores,
              .start = block > 0 ? sums : nullptr,
              .start_stride = kQueries,
              .c = sums,
              .c_stride = kQueries});
  }
  for (int v = 0; v < 2; ++v) ScaleRows(sums + v * kLanes, size, Splat(1) / softmax[v].total);
}

void AttendHead(const float* qkv, int64_t stride, int64_t length, int64_t size, float* panels,
                float* y, int64_t y_stride) {
  float* sums = panels + size * kQueries;
  for (int64_t first = 0; first < length; first += kQueries) {
    const int64_t count = std::min(kQueries, length - first);
    AttendPanel(qkv, stride, size, first, count, panels, sums);
    Transpose(size, count, sums, kQueries, y + first * y_stride, y_stride);
  }
}

}  // namespace
}  // namespace kerneldb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerneldb::cpu {
namespace {

HWY_EXPORT(AttendHead);

class TunedAttention {
 public:
  explicit TunedAttention(const Call& call)
      : batch_(call.Size("batch_size")),
        length_(call.Size("seq_len")),
        width_(call.Size("n_embd")),
        heads_(call.Size("n_head")),
        size_(width_ / heads_),
        group_(std::min(batch_, call.threads() * CeilDiv(kTaskTokens, length_))),
        qkv_stride_(PaddedStride(3 * size_)),
        y_stride_(PaddedStride(width_)),
        head_weights_(heads_, PackedSize(width_, 3 * size_)),
        head_biases_(heads_, 3 * size_),
        projection_(PackedSize(width_, width_)),
        qkv_(call.threads(), length_ * CeilDiv(kTaskTokens, length_) * qkv_stride_),
        panels_(call.threads(), 2 * size_ * PanelWidth()),
        y_(2, group_ * length_ * y_stride_) {}

  // Each round attends to one group of sequences and projects the group before it. The projection's
  // tasks are the smaller and come last, which evens out the threads.
  void Run(const Call& call) {
    tensors_ = {call.Input("x").data, call.Input("c_proj.bias").data, call.Output("out").data};
    PackWeights(call);
    const int64_t groups = CeilDiv(batch_, group_);
    for (int64_t round = 0; round <= groups; ++round) {
      const Range now = Group(round), before = Group(round - 1);
      const int64_t runs = CeilDiv(now.size, CeilDiv(kTaskTokens, length_));
      const int64_t parts = CeilDiv(before.size * length_, kTaskTokens);
      ParallelFor(call.threads(), runs * heads_ + parts, [&](int64_t task, int thread) {
        if (task < runs * heads_) {
          Attend(round, Share(now.size, runs, task / heads_), task % heads_, thread);
        } else {
          Project(round - 1, Share(before.size * length_, parts, task - runs * heads_));
        }
      });
    }
  }

 private:
  // Enough rows to repay bringing a block of weights into L2.
  static constexpr int64_t kTaskTokens = 128;

  struct Tensors {
    const float *x, *projection_bias;
    float* out;
  };

  // The sequences of a group; none before the first group or after the last.
  Range Group(int64_t index) const {
    const int64_t first = index * group_;
    return {first, index < 0 ? 0 : std::clamp<int64_t>(batch_ - first, 0, group_)};
  }

  // Gathers each head's three parts of c_attn into one matrix.
  void PackWeights(const Call& call) {
    const float* weight = call.Input("c_attn.weight").data;
    const float* bias = call.Input("c_attn.bias").data;
    const float* projection = call.Input("c_proj.weight").data;
    ParallelFor(call.threads(), heads_, [&](int64_t head, int) {
      for (int64_t part = 0; part < 3; ++part) {
        const int64_t row = part * width_ + head * size_;
        PackWeight(weight + row * width_, size_, width_, head_weights_[head], part * size_);
        std::copy_n(bias + row, size_, head_biases_[head] + part * size_);
      }
      const int64_t row = head * size_;
      PackWeight(projection + row * width_, size_, width_, projection_.data(), row);
    });
  }

  // `sequences` counts from the start of the group.
  void Attend(int64_t group, Range sequences, int64_t head, int thread) const {
    Multiply({.rows = sequences.size * length_,
              .columns = 3 * size_,
              .depth = width_,
              .a = tensors_.x + (Group(group).begin + sequences.begin) * length_ * width_,
              .a_stride = width_,
              .b = head_weights_[head],
              .start = head_biases_[head],
              .c = qkv_[thread],
              .c_stride = qkv_stride_});
    const auto attend_head = HWY_DYNAMIC_DISPATCH(AttendHead);
    for (int64_t i = 0; i < sequences.size; ++i) {
      float* y = y_[group % 2] + (sequences.begin + i) * length_ * y_stride_ + head * size_;
      attend_head(qkv_[thread] + i * length_ * qkv_stride_, qkv_stride_, length_, size_,
                  panels_[thread], y, y_stride_);
    }
  }

  // `tokens` counts from the start of the group.
  void Project(int64_t group, Range tokens) const {
    Multiply({.rows = tokens.size,
              .columns = width_,
              .depth = width_,
              .a = y_[group % 2] + tokens.begin * y_stride_,
              .a_stride = y_stride_,
              .b = projection_.data(),
              .start = tensors_.projection_bias,
              .c = tensors_.out + (Group(group).begin * length_ + tokens.begin) * width_,
              .c_stride = width_});
  }

  int64_t batch_, length_, width_, heads_, size_;
  int64_t group_;
  int64_t qkv_stride_, y_stride_;
  Buffers head_weights_, head_biases_;
  Buffer projection_;
  Buffers qkv_, panels_;
  Buffers y_;  // The heads' results, for this round's group and the last round's.
  Tensors tensors_{};
};

}  // namespace
}  // namespace kerneldb::cpu

KERNELDB_KERNEL(kerneldb::cpu::TunedAttention)
#endif
