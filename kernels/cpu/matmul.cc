#include "kernels/cpu/matmul.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/matmul.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kerneldb::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kWidth = 2 * kLanes;

// The tallest tile whose sums stay in registers beside a row of b and a broadcast element. Each
// row of `a` also takes a general register, and x86 can spare ten.
constexpr int kTileRows = std::min((kRegisters - 4) / 2, 10);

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
  int64_t ahead_step;  // In bytes, for each step of the depth.
};

template <int kRows, bool kTransposed>
void MultiplyTile(const Tile& tile) {
  Vec left[kRows], right[kRows];
  const float* start = tile.start;
#pragma GCC unroll 16
  for (int r = 0; r < kRows; ++r, start += tile.start_stride) {
    left[r] = LoadVec(start);
    right[r] = LoadVec(start + kLanes);
  }

  const int64_t row_step = kTransposed ? 1 : tile.a_stride;
  const int64_t depth_step = kTransposed ? tile.a_stride : 1;
  const float* a = tile.a;
  const float* b = tile.b;
  const char* ahead = tile.ahead;
  const float* const end = b + tile.depth * kWidth;
#pragma GCC unroll 4
  do {
    if (!kTransposed) PrefetchToL2(ahead);
#pragma GCC unroll 16
    for (int r = 0; r < kRows; ++r) {
      left[r] = hn::MulAdd(Splat(a[r * row_step]), LoadVec(b), left[r]);
      right[r] = hn::MulAdd(Splat(a[r * row_step]), LoadVec(b + kLanes), right[r]);
    }
    a += depth_step;
    b += kWidth;
    ahead += tile.ahead_step;
  } while (b != end);

  float* c = tile.c;
  const int64_t c_stride = tile.c_stride;
#pragma GCC unroll 16
  for (int r = 0; r < kRows; ++r, c += c_stride) {
    StoreVec(left[r], c);
    StoreVec(right[r], c + kLanes);
  }
}

using TileFunction = void (*)(const Tile&);

// Indexed by the number of rows, less one.
template <bool kTransposed, int... kIndex>
constexpr std::array<TileFunction, kTileRows> TileTable(std::integer_sequence<int, kIndex...>) {
  return {MultiplyTile<kIndex + 1, kTransposed>...};
}

// A tile that ends within a panel goes through a copy, so that nothing past the edge is touched.
HWY_NOINLINE void MultiplyRaggedTile(TileFunction multiply, const Tile& tile, int64_t rows,
                                     int64_t columns) {
  float copy[kTileRows * kWidth] = {};
  Tile padded = tile;
  padded.start = padded.c = copy;
  padded.start_stride = padded.c_stride = kWidth;
  CopyRows(rows, columns, tile.start, tile.start_stride, copy, kWidth);
  multiply(padded);
  CopyRows(rows, columns, copy, kWidth, tile.c, tile.c_stride);
}

// Each strip of rows meets all the panels, which stay in L2, before the next strip is read.
void MultiplyBlock(const Product& p, int64_t panel_size) {
  static constexpr auto kHeights = std::make_integer_sequence<int, kTileRows>();
  static constexpr std::array kTiles = {TileTable<false>(kHeights), TileTable<true>(kHeights)};
  static constexpr float kZeros[kWidth] = {};

  // Strips of nearly equal height: a last one of a row or two could not hide the latency of FMA.
  const int64_t strips = CeilDiv(p.rows, kTileRows);
  const int64_t panels = CeilDiv(p.columns, kWidth);
  // With nothing else to prefetch, each strip brings in the next, if its rows are nearly adjacent.
  const bool own_ahead = p.ahead == nullptr && p.a_stride < 2 * p.depth;
  const int64_t strip_bytes =
      sizeof(float) * (own_ahead ? kTileRows * p.a_stride : CeilDiv(p.ahead_size, strips));
  Tile tile{.depth = p.depth,
            .a_stride = p.a_stride,
            .start_stride = p.start ? p.start_stride : 0,
            .c_stride = p.c_stride,
            .ahead = reinterpret_cast<const char*>(p.ahead ? p.ahead : p.b),
            .ahead_step = CeilDiv(strip_bytes, panels * p.depth)};
  for (int64_t strip = 0; strip < strips; ++strip) {
    const Range rows = Share(p.rows, strips, strip);
    const TileFunction multiply = kTiles[p.a_transposed ? 1 : 0][rows.size - 1];
    tile.a = p.a + rows.begin * (p.a_transposed ? 1 : p.a_stride);
    if (own_ahead) tile.ahead = reinterpret_cast<const char*>(p.a + rows.end() * p.a_stride);
    for (int64_t column = 0; column < p.columns; column += kWidth) {
      tile.b = p.b + column / kWidth * panel_size;
      tile.start = p.start ? p.start + rows.begin * p.start_stride + column : kZeros;
      tile.c = p.c + rows.begin * p.c_stride + column;
      if (p.columns - column >= kWidth) {
        multiply(tile);
      } else {
        MultiplyRaggedTile(multiply, tile, rows.size, p.columns - column);
      }
      tile.ahead += tile.ahead_step * p.depth;
    }
  }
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
    block.ahead = nullptr;  // It would not last in L2 until it is wanted.
    block.ahead_size = 0;
    multiply_block(block, p.depth * width);
  }
}

}  // namespace kerneldb::cpu
#endif
