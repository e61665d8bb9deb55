// state += Xᵀ · (decay × B), where one vector holds a whole cache line, as with AVX-512.
//
// The tiles of state-inl.h would then need a broadcast for every multiply-add, and loads would set
// their pace. Here four columns of X, repeated in each 128-bit part of a vector, meet four elements
// of B that each fill one part: 8 loads for 16 multiply-adds. A line of X is read only once for a
// panel, so it needs no copy either.
#if defined(KERNELDB_MAMBA2_QUADS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELDB_MAMBA2_QUADS_INL_H
#undef KERNELDB_MAMBA2_QUADS_INL_H
#else
#define KERNELDB_MAMBA2_QUADS_INL_H
#endif

#include <algorithm>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/simd-inl.h"
#include "kernels/mamba2/chunk.h"

#if HWY_TARGET <= HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {

static_assert(kLanes == kLineFloats);
inline constexpr int64_t kPackedStep = Chunk::kMostCopies * kLanes;

// Lays 16 columns of a head's decay × B out as [step, 4, 16]. Vector g of a step has column 4j + g
// in all of its part j.
HWY_INLINE void PackDecayed(const Chunk& chunk, int64_t head, int64_t column, float* to) {
  const int64_t count = std::min(kLanes, chunk.d_state - column),
                stride = chunk.heads * chunk.d_state;
  const float* b = chunk.b + head * chunk.d_state + column;
  const float* decay = chunk.decay + head;
  float padded[kLanes] = {};
  for (const float* end = to + chunk.steps * kPackedStep; to != end;
       to += kPackedStep, b += stride, decay += chunk.heads) {
    if (count < kLanes) std::copy_n(b, count, padded);
    const Vec decayed = LoadVec(count < kLanes ? padded : b) * Splat(*decay);
    StoreVec(hn::Broadcast<0>(decayed), to);
    StoreVec(hn::Broadcast<1>(decayed), to + kLanes);
    StoreVec(hn::Broadcast<2>(decayed), to + 2 * kLanes);
    StoreVec(hn::Broadcast<3>(decayed), to + 3 * kLanes);
  }
}

// Transposes the 4 × 4 floats that four vectors have in each of their parts.
HWY_INLINE void TransposeQuads(Vec* v) {
  const Vec even_lower = hn::InterleaveLower(Tag(), v[0], v[2]);
  const Vec even_upper = hn::InterleaveUpper(Tag(), v[0], v[2]);
  const Vec odd_lower = hn::InterleaveLower(Tag(), v[1], v[3]);
  const Vec odd_upper = hn::InterleaveUpper(Tag(), v[1], v[3]);
  v[0] = hn::InterleaveLower(Tag(), even_lower, odd_lower);
  v[1] = hn::InterleaveUpper(Tag(), even_lower, odd_lower);
  v[2] = hn::InterleaveLower(Tag(), even_upper, odd_upper);
  v[3] = hn::InterleaveUpper(Tag(), even_upper, odd_upper);
}

// One line of X against one panel of B: 16 × 16 of the state.
struct Block {
  const float* line;
  int64_t line_stride;
  const float* panel;
  float* state;
  float* out;  // If not null, the sums are streamed here instead.
};

// Until the last chunk, lane 4j + i of sums[4q + g] is row 4q + i and column 4j + g of the block.
HWY_INLINE void AddBlock(const Chunk& chunk, Block block, Lookahead& x_ahead, Lookahead& b_ahead) {
  Vec sums[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    sums[i] = chunk.first ? Splat(0) : LoadVec(block.state + i * kLanes);
  }

  const float* const end = block.panel + chunk.steps * kPackedStep;
  do {
    // On Zen 5 this beats a prefetch that stops at L2, though L1 cannot hold the chunk.
    __builtin_prefetch(x_ahead.Next());
    __builtin_prefetch(b_ahead.Next());
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) {
      const Vec x = hn::LoadDup128(Tag(), block.line + i / 4 * 4);
      sums[i] = hn::MulAdd(x, LoadVec(block.panel + i % 4 * kLanes), sums[i]);
    }
    block.line += block.line_stride;
    block.panel += kPackedStep;
  } while (block.panel != end);

  if (chunk.last) {
#pragma GCC unroll 4
    for (int i = 0; i < kLanes; i += 4) TransposeQuads(sums + i);
  }
  if (block.out == nullptr) {
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) StoreVec(sums[i], block.state + i * kLanes);
    return;
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) hn::Stream(sums[i], Tag(), block.out + i * chunk.d_state);
}

// A line may run on into the next head's columns: the rows of the state that come of those are
// never written out. Only one that would pass the end of a row is copied.
inline void AddChunk(const Chunk& chunk) {
  const int64_t d_head = chunk.d_head, d_state = chunk.d_state, stride = chunk.heads * d_head;
  const int64_t blocks = CeilDiv(d_head, kLanes) * CeilDiv(d_state, kLanes);
  Lookahead x_ahead(chunk, chunk.x, d_head, blocks);
  Lookahead b_ahead(chunk, chunk.b, d_state, blocks);
  const bool stream = chunk.last && d_state % kLanes == 0;
  float* state = chunk.state + chunk.own_heads.begin * blocks * kLanes * kLanes;
  alignas(64) float copy[Chunk::kMaxSteps * kLanes];

  for (int64_t head = chunk.own_heads.begin; head < chunk.own_heads.end(); ++head) {
    for (int64_t n = 0; n < d_state; n += kLanes) {
      PackDecayed(chunk, head, n, chunk.packed);
      for (int64_t p = 0; p < d_head; p += kLanes, state += kLanes * kLanes) {
        const int64_t column = head * d_head + p, rows = std::min(kLanes, d_head - p);
        float* out = chunk.out + column * d_state + n;
        Block block = {chunk.x + column, stride, chunk.packed, state,
                       stream && rows == kLanes ? out : nullptr};
        if (column + kLanes > stride) {
          std::fill_n(copy, chunk.steps * kLanes, 0.f);
          CopyRows(chunk.steps, rows, block.line, stride, copy, kLanes);
          block.line = copy;
          block.line_stride = kLanes;
        }
        AddBlock(chunk, block, x_ahead, b_ahead);
        if (chunk.last && block.out == nullptr) {
          CopyRows(rows, std::min(kLanes, d_state - n), state, kLanes, out, d_state);
        }
      }
    }
  }
}

}  // namespace kerneldb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
