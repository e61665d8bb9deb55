// Causal attention in one kernel, with an online softmax: the scores never reach device memory.
//
// A block takes 64 queries of one head and walks over the keys, 64 at a time, up to the diagonal.
// Values are copied to shared memory while scores are computed, and the next keys while values are
// summed. A thread holds 4 queries × 8 keys of the scores, and 4 queries × kWidth / 8 of the
// result.
//
// A head is padded to kWidth columns. A wider one is cut into slabs: scores add up over all slabs,
// and each slab of the result has its own block.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cmath>

#include "../cuda/gpu.cuh"
#include "sizes.cuh"

namespace kerneldb::gpu::fused {

inline constexpr int kTile = 64;
inline constexpr int kThreads = 128;
inline constexpr int kWarpRows = kTile / (kThreads / kLanes);
inline constexpr int kRows = 4;     // Queries for each thread.
inline constexpr int kSharers = 8;  // The lanes that share a query.
inline constexpr int kKeys = kTile / kSharers;

struct Arguments {
  AttentionSizes n;
  float scale;            // log2(e) / √(head size): the softmax is taken in base 2.
  const float* qkv;       // [tokens, 3 × embedding], without the bias.
  const float* qkv_bias;  // [3 × embedding]
  const float* out_bias;  // [embedding]
  float* attended;        // [tokens, embedding]
  float* out;             // [tokens, embedding]: every row is set to out_bias.
};

// The padding puts the rows that a warp reads together on different banks.
template <int kWidth>
struct Shared {
  float queries[kTile][kWidth + 4];
  float keys[kTile][kWidth + 4];
  float values[kTile][kWidth + 4];
  float weights[kTile][kTile + 8];
};

template <int kWidth>
class Block {
 public:
  __device__ __forceinline__ explicit Block(const Arguments& arguments)
      : a_(arguments), shared_(*SharedMemory<Shared<kWidth>>()) {
    const unsigned tiles = CeilDiv(a_.n.length, kTile);
    slabs_ = CeilDiv(a_.n.head_size, kWidth);
    // From the end: each head's longest walk starts first, on what is still in L2.
    const unsigned number = gridDim.x - 1 - blockIdx.x;
    tile_ = number % tiles;
    slab_ = number / tiles % slabs_;
    const unsigned head = number / tiles / slabs_;
    first_token_ = head / static_cast<unsigned>(a_.n.heads) * a_.n.length;
    first_column_ = head % static_cast<unsigned>(a_.n.heads) * a_.n.head_size;
  }

  __device__ __forceinline__ void Run() {
    StageOperands(0, 0);
    for (int tile = 0; tile <= tile_; ++tile) {
      AwaitStaging();
      StageRows(shared_.values, kValuePart, tile, slab_);
      float scores[kRows][kKeys] = {};
      for (int slab = 0; slab < slabs_; ++slab) {
        if (slab > 0) {
          __syncthreads();
          StageOperands(tile, slab);
          AwaitStaging();
        }
        if (NeedsQueries(tile)) PrepareQueries(slab);
        AddScores(scores);
      }
      Weigh(scores, tile == tile_);
      AwaitStaging();
      if (tile < tile_) StageOperands(tile + 1, 0);
      AddValues();
    }
    Store();
  }

 private:
  static constexpr int kVectors = kWidth / (4 * kSharers);
  static constexpr int kQueryPart = 0;
  static constexpr int kKeyPart = 1;
  static constexpr int kValuePart = 2;

  // Lanes i and i ^ 1 have the same queries, and lanes i and i ^ 2 the same keys and columns.
  // Shared memory serves a 16-byte load in half the time when neighbours pair up in either way.
  __device__ static int Sharer() { return (Lane() & 1) | (Lane() >> 1 & 6); }
  __device__ static int Row(int i) {
    return threadIdx.x / kLanes * kWarpRows + 4 * i + ((Lane() >> 1 & 1) | (Lane() >> 3 & 2));
  }
  __device__ static int Key(int j) { return kSharers * j + Sharer(); }
  __device__ static int Column(int v) { return 4 * (kSharers * v + Sharer()); }

  template <class Combine>
  __device__ __forceinline__ static float AcrossSharers(float value, Combine combine) {
    value = combine(value, __shfl_xor_sync(kAllLanes, value, 1));
    value = combine(value, __shfl_xor_sync(kAllLanes, value, 4));
    return combine(value, __shfl_xor_sync(kAllLanes, value, 8));
  }

  __device__ int RowsIn(int tile) const {
    return static_cast<int>(min(a_.n.length - int64_t{tile} * kTile, int64_t{kTile}));
  }
  __device__ int ColumnsIn(int slab) const {
    return static_cast<int>(min(a_.n.head_size - slab * kWidth, int64_t{kWidth}));
  }
  __device__ const float* Corner(int part, int tile, int slab) const {
    return a_.qkv + ((first_token_ + int64_t{tile} * kTile) * 3 + part) * a_.n.embedding +
           first_column_ + slab * kWidth;
  }

  // The queries stay from one tile to the next, unless slabs take turns in their place.
  __device__ bool NeedsQueries(int tile) const { return tile == 0 || slabs_ > 1; }

  __device__ __forceinline__ void StageOperands(int tile, int slab) {
    if (NeedsQueries(tile)) StageRows(shared_.queries, kQueryPart, tile_, slab);
    StageRows(shared_.keys, kKeyPart, tile, slab);
  }

  // Adds the bias to the staged queries, and scales them.
  __device__ __forceinline__ void PrepareQueries(int slab) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const float4 bias = LoadSome(a_.qkv_bias + first_column_ + slab * kWidth + Column(v),
                                   ColumnsIn(slab) - Column(v));
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        float4& query = Vector(shared_.queries[Row(i)][Column(v)]);
        Add(query, bias);
        Scale(query, a_.scale);
      }
    }
    __syncwarp();
  }

  // Starts to copy a tile of queries, keys or values, with zeros beyond the sequence and the head.
  __device__ __forceinline__ void StageRows(float (&to)[kTile][kWidth + 4], int part, int tile,
                                            int slab) {
    const int rows = RowsIn(tile);
    const int columns = ColumnsIn(slab);
    const bool whole = columns == kWidth && a_.n.head_size % 4 == 0;
    const int first_column = threadIdx.x % kSharers * 4;
#pragma unroll 1
    for (int row = threadIdx.x / kSharers; row < kTile; row += kThreads / kSharers) {
      const float* from = Corner(part, tile, slab) + row * 3 * a_.n.embedding;
      if (whole && row < rows) {
#pragma unroll
        for (int v = 0; v < kVectors; ++v) {
          const int column = first_column + v * kSharers * 4;
          __pipeline_memcpy_async(&to[row][column], from + column, 16);
        }
        continue;
      }
#pragma unroll 1
      for (int column = threadIdx.x % kSharers; column < kWidth; column += kSharers) {
        if (row < rows && column < columns) {
          __pipeline_memcpy_async(&to[row][column], from + column, 4);
        } else {
          to[row][column] = 0;
        }
      }
    }
    __pipeline_commit();
  }

  __device__ static float4 LoadSome(const float* from, int count) {
    const auto load = [&](int i) { return i < count ? from[i] : 0.0F; };
    return {load(0), load(1), load(2), load(3)};
  }

  __device__ void StoreSome(float* to, int count, float4 value) const {
    if (count >= 4 && a_.n.head_size % 4 == 0) {
      Vector(*to) = value;
      return;
    }
    if (count > 0) to[0] = value.x;
    if (count > 1) to[1] = value.y;
    if (count > 2) to[2] = value.z;
    if (count > 3) to[3] = value.w;
  }

  __device__ __forceinline__ static void AwaitStaging() {
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  __device__ __forceinline__ void AddScores(float (&scores)[kRows][kKeys]) const {
#pragma unroll 4
    for (int d = 0; d < kWidth; d += 4) {
      float4 queries[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) queries[i] = Vector(shared_.queries[Row(i)][d]);
#pragma unroll
      for (int j = 0; j < kKeys; ++j) {
        const float4 key = Vector(shared_.keys[Key(j)][d]);
#pragma unroll
        for (int i = 0; i < kRows; ++i) AddDot(scores[i][j], queries[i], key);
      }
    }
  }

  // Turns scores into weights relative to the highest so far, and rescales what has been summed.
  __device__ __forceinline__ void Weigh(float (&scores)[kRows][kKeys], bool diagonal) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      float highest = highest_[i];
#pragma unroll
      for (int j = 0; j < kKeys; ++j) {
        if (diagonal && Key(j) > Row(i)) scores[i][j] = -INFINITY;
        highest = fmaxf(highest, scores[i][j]);
      }
      highest = AcrossSharers(highest, [](float a, float b) { return fmaxf(a, b); });
      const float shrink = exp2f(highest_[i] - highest);
      highest_[i] = highest;
      total_[i] *= shrink;
#pragma unroll
      for (int v = 0; v < kVectors; ++v) Scale(sums_[i][v], shrink);
#pragma unroll
      for (int j = 0; j < kKeys; ++j) {
        const float weight = exp2f(scores[i][j] - highest);
        total_[i] += weight;
        shared_.weights[Row(i)][Key(j)] = weight;
      }
    }
  }

  __device__ __forceinline__ void AddValues() {
#pragma unroll 2
    for (int key = 0; key < kTile; key += 4) {
      float4 weights[kRows];
#pragma unroll
      for (int i = 0; i < kRows; ++i) weights[i] = Vector(shared_.weights[Row(i)][key]);
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        float4 values[4];
#pragma unroll
        for (int k = 0; k < 4; ++k) values[k] = Vector(shared_.values[key + k][Column(v)]);
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          AddScaled(sums_[i][v], weights[i].x, values[0]);
          AddScaled(sums_[i][v], weights[i].y, values[1]);
          AddScaled(sums_[i][v], weights[i].z, values[2]);
          AddScaled(sums_[i][v], weights[i].w, values[3]);
        }
      }
    }
  }

  __device__ __forceinline__ void Store() {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      total_[i] = AcrossSharers(total_[i], [](float a, float b) { return a + b; });
    }
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const int64_t column = first_column_ + slab_ * kWidth + Column(v);
      const int present = ColumnsIn(slab_) - Column(v);
      const float4 value_bias =
          LoadSome(a_.qkv_bias + kValuePart * a_.n.embedding + column, present);
      const float4 out_bias = LoadSome(a_.out_bias + column, present);
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        if (Row(i) >= RowsIn(tile_)) continue;
        const int64_t token = first_token_ + int64_t{tile_} * kTile + Row(i);
        float4 result = value_bias;
        AddScaled(result, 1 / total_[i], sums_[i][v]);
        StoreSome(a_.attended + token * a_.n.embedding + column, present, result);
        StoreSome(a_.out + token * a_.n.embedding + column, present, out_bias);
      }
    }
  }

  const Arguments& a_;
  Shared<kWidth>& shared_;
  int slabs_;
  int tile_;
  int slab_;
  int64_t first_token_;
  int64_t first_column_;
  float highest_[kRows] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
  float total_[kRows] = {};  // Of this thread's weights.
  float4 sums_[kRows][kVectors] = {};
};

template <int kWidth>
__global__ void __launch_bounds__(kThreads, 2) Attend(Arguments arguments) {
  Block<kWidth>(arguments).Run();
}

}  // namespace kerneldb::gpu::fused
