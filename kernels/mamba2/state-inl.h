// For each head of a chunk: state += Xᵀ · (decay × B), with vectors of up to 256 bits.
//
// X is taken a cache line, 16 of its columns, at a time. Its rows are typically a power of two
// apart, so L1 can hold few of them. The tiles therefore read a compact copy of the line, and make
// that of the next line as they go.
#if defined(KERNELDB_MAMBA2_STATE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELDB_MAMBA2_STATE_INL_H
#undef KERNELDB_MAMBA2_STATE_INL_H
#else
#define KERNELDB_MAMBA2_STATE_INL_H
#endif

#include <algorithm>
#include <utility>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/simd-inl.h"
#include "kernels/mamba2/chunk.h"

#if HWY_TARGET > HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {

// A panel is the part of d_state that a tile spans. It divides a line.
inline constexpr int kPanelVectors = 2;
inline constexpr int64_t kPanel = kPanelVectors * kLanes;

// The tiles that share a line's 16 rows of the state: 6 + 5 + 5, or 8 + 8.
inline constexpr int kLineTiles = CeilDiv(kLineFloats, (kRegisters - 4) / kPanelVectors);
inline constexpr int kLaterRows = kLineFloats / kLineTiles;
inline constexpr int kFirstRows = kLineFloats - (kLineTiles - 1) * kLaterRows;

// One line of X against one panel of B.
struct Block {
  const float* line;   // [step, 16]
  const float* panel;  // [step, kPanel]
  float* state;        // [16, kPanel]
  float* out;          // If not null, the sums are streamed here instead.
  // The line of X to copy meanwhile, and where to.
  const float* next_x;
  int64_t next_stride;
  float* next_line;
};

// The kRows rows of a block from `row` on. The first tile of a block also does its copying.
template <int kRows, bool kFirst>
HWY_INLINE void AddTile(const Chunk& chunk, Block block, int row, Lookahead& x_ahead,
                        Lookahead& b_ahead) {
  constexpr int kSums = kRows * kPanelVectors;
  float* state = block.state + row * kPanel;
  Vec sums[kSums];
#pragma GCC unroll 16
  for (int i = 0; i < kSums; ++i) sums[i] = chunk.first ? Splat(0) : LoadVec(state + i * kLanes);

  const float* const end = block.panel + chunk.steps * kPanel;
  const float* x = block.line + row;
#pragma GCC unroll 4
  do {
    PrefetchToL2(x_ahead.Next());
    if (kFirst) {
      PrefetchToL2(b_ahead.Next());
#pragma GCC unroll 16
      for (int i = 0; i < kLineFloats; i += kLanes) {
        StoreVec(LoadVec(block.next_x + i), block.next_line + i);
      }
      block.next_x += block.next_stride;
      block.next_line += kLineFloats;
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSums; ++i) {
      const Vec b = LoadVec(block.panel + i % kPanelVectors * kLanes);
      sums[i] = hn::MulAdd(Splat(x[i / kPanelVectors]), b, sums[i]);
    }
    x += kLineFloats;
    block.panel += kPanel;
  } while (block.panel != end);

  if (block.out == nullptr) {
#pragma GCC unroll 16
    for (int i = 0; i < kSums; ++i) StoreVec(sums[i], state + i * kLanes);
    return;
  }
  const int64_t d_state = chunk.d_state;
#pragma GCC unroll 16
  for (int i = 0; i < kSums; ++i) {
    float* out = block.out + (row + i / kPanelVectors) * d_state + i % kPanelVectors * kLanes;
    hn::Stream(sums[i], Tag(), out);
  }
}

// Lays a head's decay × B out as [panel, step, kPanel].
HWY_INLINE void PackDecayed(const Chunk& chunk, int64_t head) {
  const int64_t steps = chunk.steps, heads = chunk.heads, d_state = chunk.d_state;
  const float* decay = chunk.decay + head;
  float* to = chunk.packed;
  for (int64_t n = 0; n < d_state; n += kPanel) {
    const float* b = chunk.b + head * d_state + n;
    for (int64_t t = 0; t < steps; ++t, b += heads * d_state, to += kPanel) {
      if (n + kPanel <= d_state) {
        const Vec factor = Splat(decay[t * heads]);
#pragma GCC unroll 2
        for (int i = 0; i < kPanel; i += kLanes) StoreVec(LoadVec(b + i) * factor, to + i);
      } else {
        for (int i = 0; i < kPanel; ++i) to[i] = n + i < d_state ? b[i] * decay[t * heads] : 0;
      }
    }
  }
}

// Keeps the copy of the line of X in use, and that of the next. A line may run on into the next
// head's columns: the rows of the state that come of those are never written out.
class Lines {
 public:
  explicit Lines(const Chunk& chunk) : chunk_(chunk), stride_(chunk.heads * chunk.d_head) {}

  // Makes `block` read the line at `column`, and copy the one at `next_column`.
  HWY_INLINE void Select(int64_t column, int64_t next_column, Block& block) {
    std::swap(current_, next_);
    if (copied_ != column) Copy(column);
    // A line that would pass the end of a row is left to Copy(), and the tiles copy a harmless one.
    const bool whole = next_column + kLineFloats <= stride_;
    copied_ = whole ? next_column : -1;
    block.line = current_;
    block.next_x = whole ? chunk_.x + next_column : current_;
    block.next_stride = whole ? stride_ : 0;
    block.next_line = next_;
  }

 private:
  void Copy(int64_t column) {
    const int64_t count = std::min(kLineFloats, stride_ - column);
    for (int64_t t = 0; t < chunk_.steps; ++t) {
      const float* from = chunk_.x + t * stride_ + column;
      float* to = current_ + t * kLineFloats;
      if (count == kLineFloats) {
        for (int i = 0; i < kLineFloats; i += kLanes) StoreVec(LoadVec(from + i), to + i);
      } else {
        std::fill(std::copy_n(from, count, to), to + kLineFloats, 0.f);
      }
    }
  }

  alignas(64) float copies_[2][Chunk::kMaxSteps * kLineFloats];
  float *current_ = copies_[0], *next_ = copies_[1];
  const Chunk& chunk_;
  int64_t stride_;
  int64_t copied_ = -1;  // The column whose line the tiles have put in `next_`.
};

inline void AddChunk(const Chunk& chunk) {
  const int64_t d_head = chunk.d_head, d_state = chunk.d_state;
  const int64_t blocks = CeilDiv(d_head, kLineFloats) * CeilDiv(d_state, kPanel);
  Lookahead x_ahead(chunk, chunk.x, d_head, blocks * kLineTiles);
  Lookahead b_ahead(chunk, chunk.b, d_state, blocks);
  // Streaming stores spare the bus from reading the lines that they overwrite.
  const bool stream = chunk.last && kPanel == kLineFloats && d_state % kPanel == 0;
  Lines lines(chunk);
  Block block = {.state = chunk.state + chunk.own_heads.begin * blocks * kLineFloats * kPanel};

  for (int64_t head = chunk.own_heads.begin; head < chunk.own_heads.end(); ++head) {
    PackDecayed(chunk, head);
    for (int64_t p = 0; p < d_head; p += kLineFloats) {
      const int64_t column = head * d_head + p, rows = std::min(kLineFloats, d_head - p);
      lines.Select(column, column + rows, block);
      for (int64_t n = 0; n < d_state; n += kPanel, block.state += kLineFloats * kPanel) {
        float* out = chunk.out + column * d_state + n;
        block.panel = chunk.packed + n * chunk.steps;
        block.out = stream && rows == kLineFloats ? out : nullptr;
        AddTile<kFirstRows, true>(chunk, block, 0, x_ahead, b_ahead);
        for (int row = kFirstRows; row < kLineFloats; row += kLaterRows) {
          AddTile<kLaterRows, false>(chunk, block, row, x_ahead, b_ahead);
        }
        if (chunk.last && block.out == nullptr) {
          CopyRows(rows, std::min(kPanel, d_state - n), block.state, kPanel, out, d_state);
        }
      }
    }
  }
}

}  // namespace kerneldb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
