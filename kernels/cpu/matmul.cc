#include "kernels/cpu/matmul.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/matmul.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kWidth = 2 * kLanes;

// The tallest tile whose sums stay in registers beside a row of b and a broadcast element. Each
// row of an untransposed `a` also takes a general register, and x86 can spare ten.
constexpr int TileRows(int vectors, bool transposed) {
  return std::min((kRegisters - 4) / vectors, transposed ? 16 : 10);
}

// A few rows of the product, across one panel.
struct Tile {
  int64_t depth;
  const float* a;
  int64_t a_stride;
  const float* b;
  const float* start;
  int64_t start_stride;
  float* c;
  int64_t c_stride;
  const char* ahead;
  int64_t ahead_step;  // bytes for each step of the depth
};

template <int kRows, int kVectors, bool kTransposed>
void MultiplyTile(const Tile& tile) {
  Vec sums[kRows * kVectors];
  const float* start = tile.start;
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i] = LoadVec(start + i % kVectors * kLanes);
    if (i % kVectors == kVectors - 1) start += tile.start_stride;
  }

  const int64_t row_step = kTransposed ? 1 : tile.a_stride;
  const int64_t depth_step = kTransposed ? tile.a_stride : 1;
  const float* a = tile.a;
  const char* ahead = tile.ahead;
  const float* b = tile.b;
  const float* const end = b + tile.depth * kWidth;
  do {
    PrefetchToL2(ahead);
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i] = hn::MulAdd(Splat(a[i / kVectors * row_step]), LoadVec(b + i % kVectors * kLanes),
                           sums[i]);
    }
    a += depth_step;
    b += kWidth;
    ahead += tile.ahead_step;
  } while (b != end);

  float* c = tile.c;
  const int64_t c_stride = tile.c_stride;
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    StoreVec(sums[i], c + i % kVectors * kLanes);
    if (i % kVectors == kVectors - 1) c += c_stride;
  }
}

using TileFunction = void (*)(const Tile&);

template <int kVectors, bool kTransposed, int... kIndex>
constexpr std::array<TileFunction, sizeof...(kIndex)> TileTable(
    std::integer_sequence<int, kIndex...>) {
  return {MultiplyTile<kIndex + 1, kVectors, kTransposed>...};
}

// A tile that ends within a vector goes through a copy, so that nothing past the edge is touched.
HWY_NOINLINE void MultiplyRaggedTile(TileFunction multiply, const Tile& tile, int64_t rows,
                                     int64_t columns) {
  float copy[TileRows(1, true) * kWidth] = {};
  Tile padded = tile;
  padded.start = padded.c = copy;
  padded.start_stride = padded.c_stride = kWidth;
  for (int64_t r = 0; r < rows; ++r) {
    std::copy_n(tile.start + r * tile.start_stride, columns, copy + r * kWidth);
  }
  multiply(padded);
  for (int64_t r = 0; r < rows; ++r) {
    std::copy_n(copy + r * kWidth, columns, tile.c + r * tile.c_stride);
  }
}

// Each strip of rows meets all the panels, which stay in L2, before the next strip is read.
template <int kVectors, bool kTransposed>
void MultiplyPanels(const Product& p, int64_t panel_size) {
  constexpr int kRows = TileRows(kVectors, kTransposed);
  static constexpr auto kTiles =
      TileTable<kVectors, kTransposed>(std::make_integer_sequence<int, kRows>());
  static constexpr float kZeros[kWidth] = {};

  // Strips of nearly equal height: a last one of a row or two could not hide the latency of FMA.
  const int64_t strips = CeilDiv(p.rows, kRows);
  const int64_t panels = CeilDiv(p.columns, kWidth);
  Tile tile{.depth = p.depth,
            .a_stride = p.a_stride,
            .start_stride = p.start ? p.start_stride : 0,
            .c_stride = p.c_stride,
            .ahead = reinterpret_cast<const char*>(p.ahead ? p.ahead : p.b),
            .ahead_step = CeilDiv(p.ahead_size * sizeof(float), strips * panels * p.depth)};
  const int64_t height = p.rows / strips, taller = p.rows % strips;
  for (int64_t strip = 0, row = 0; strip < strips; ++strip) {
    const int64_t rows = height + (strip < taller ? 1 : 0);
    tile.a = p.a + row * (kTransposed ? 1 : p.a_stride);
    for (int64_t panel = 0; panel < panels; ++panel) {
      const int64_t column = panel * kWidth;
      tile.b = p.b + panel * panel_size;
      tile.start = p.start ? p.start + row * p.start_stride + column : kZeros;
      tile.c = p.c + row * p.c_stride + column;
      if (p.columns - column >= kVectors * kLanes) {
        kTiles[rows - 1](tile);
      } else {
        MultiplyRaggedTile(kTiles[rows - 1], tile, rows, p.columns - column);
      }
      tile.ahead += tile.ahead_step * p.depth;
    }
    row += rows;
  }
}

void MultiplyBlock(const Product& p, int64_t panel_size) {
  if (!p.a_transposed) return MultiplyPanels<2, false>(p, panel_size);
  if (p.columns > kLanes) return MultiplyPanels<2, true>(p, panel_size);
  MultiplyPanels<1, true>(p, panel_size);
}

}  // namespace
}  // namespace kerneldb::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kerneldb::cpu {

HWY_EXPORT(MultiplyBlock);

int64_t PackedSize(int64_t depth, int64_t columns) {
  return depth * RoundUp(columns, PanelWidth());
}

void PackWeight(const float* weight, int64_t count, int64_t depth, float* packed, int64_t first) {
  const int64_t width = PanelWidth();
  for (int64_t done = 0; done < count;) {
    const int64_t panel = (first + done) / width;
    const int64_t lane = (first + done) % width;
    const int64_t rows = std::min(count - done, width - lane);
    Transpose(rows, depth, weight + done * depth, depth, packed + panel * depth * width + lane,
              width);
    done += rows;
  }
}

// Cuts b into blocks that take at most half of L2.
void Multiply(const Product& p) {
  constexpr int64_t kMaxDepth = 1024;
  const auto multiply_block = HWY_DYNAMIC_DISPATCH(MultiplyBlock);
  const int64_t width = PanelWidth();
  const int64_t budget = L2Floats() / 2;
  if (p.depth * p.columns <= budget) return multiply_block(p, p.depth * width);

  const int64_t panels = CeilDiv(p.columns, width);
  const int64_t depth_blocks = CeilDiv(p.depth, kMaxDepth);
  const int64_t panel_floats = CeilDiv(p.depth, depth_blocks) * width;
  const int64_t column_blocks = CeilDiv(panels, std::max<int64_t>(1, budget / panel_floats));
  for (int64_t i = 0; i < column_blocks * depth_blocks; ++i) {
    const Range across = Share(panels, column_blocks, i / depth_blocks);
    const Range down = Share(p.depth, depth_blocks, i % depth_blocks);
    const Range ahead = Share(p.ahead_size, column_blocks * depth_blocks, i);
    const int64_t column = across.begin * width;
    Product block = p;
    block.columns = std::min(across.size * width, p.columns - column);
    block.depth = down.size;
    block.a += down.begin * (p.a_transposed ? p.a_stride : 1);
    block.b += column * p.depth + down.begin * width;
    block.c += column;
    if (down.begin > 0) {
      block.start = block.c;
      block.start_stride = p.c_stride;
    } else if (p.start) {
      block.start += column;
    }
    block.ahead += ahead.begin;
    block.ahead_size = ahead.size;
    multiply_block(block, p.depth * width);
  }
}

}  // namespace kerneldb::cpu
#endif
