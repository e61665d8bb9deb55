// The final state is one small product for each head, Xᵀ · (decay × B), so one pass over the inputs
// is enough. A warp holds 64 × 16 elements of a state in registers and walks back from the last
// step, 32 steps at a time, with the decay as a running sum. X goes straight from memory to the
// lanes that use it; only the decayed B, which all lanes need, passes through shared memory.
// Neighbouring warps take neighbouring heads, and so a block reads contiguous memory.
#include <kerneldb/call.h>

#include "../cuda/gpu.cuh"
#include "sizes.cuh"

namespace kerneldb::gpu {
namespace {

constexpr int kThreads = 128;
constexpr int kSteps = kLanes;
constexpr int kRows = 2;  // For each lane, 32 apart.
constexpr int kColumns = 16;
constexpr int kVectors = kColumns / 4;
constexpr int kStepsInFlight = 16;

// Padded so that lanes can also write a row each without bank conflicts.
using Stage = float[kSteps][kColumns + 4];

// A warp's part of the tensors. The inputs' pointers are to step 0.
struct Part {
  const float* a;
  const float* x;
  const float* b;
  float* out;
  int rows;
  int columns;
};

__host__ __device__ int64_t RowTiles(const MambaSizes& n) {
  return CeilDiv(n.head_size, kRows * kLanes);
}
__host__ __device__ int64_t ColumnTiles(const MambaSizes& n) {
  return CeilDiv(n.state_size, kColumns);
}
__host__ __device__ int64_t Parts(const MambaSizes& n) {
  return n.batch * n.heads * RowTiles(n) * ColumnTiles(n);
}

// Gives each lane the decay of its step, and adds all 32 steps to `later`. An error in the exponent
// is a relative error of the result, so the sums are in double precision.
__device__ __forceinline__ float Decay(float a, double& later) {
  double from_here = a;
#pragma unroll
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const double further = __shfl_down_sync(kAllLanes, from_here, distance);
    if (Lane() + distance < kLanes) from_here += further;
  }
  const float decay = expf(static_cast<float>(later + from_here - a));
  later += __shfl_sync(kAllLanes, from_here, 0);
  return decay;
}

// Half a warp reads a step's row of B. Here and below, lanes beyond the edge of a tensor read its
// last element instead, and nothing is made of their results.
__device__ __forceinline__ void StageDecayedB(const MambaSizes& n, const Part& part, int64_t first,
                                              int steps, double& later, Stage& stage) {
  const int half = Lane() / kColumns;
  const int column = Lane() % kColumns;
  const int64_t stride = n.heads * n.state_size;
  const float a = Lane() < steps ? part.a[(first + Lane()) * n.heads] : 0.0F;
  const float* from = part.b + first * stride + min(column, part.columns - 1);
  float b[kSteps / 2];
#pragma unroll
  for (int i = 0; i < kSteps / 2; ++i) b[i] = from[min(2 * i + half, steps - 1) * stride];
  const float decay = Decay(a, later);
  __syncwarp();
#pragma unroll
  for (int i = 0; i < kSteps / 2; ++i) {
    stage[2 * i + half][column] = b[i] * __shfl_sync(kAllLanes, decay, 2 * i + half);
  }
  __syncwarp();
}

// Starts the loads of all kCount steps before it uses the first.
template <int kCount>
__device__ __forceinline__ void AddSteps(const MambaSizes& n, const Part& part, int64_t first,
                                         int step, const Stage& stage,
                                         float4 (&sums)[kRows][kVectors]) {
  const int64_t stride = n.heads * n.head_size;
  float x[kCount][kRows];
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const float* from = part.x + (first + step) * stride + min(r * kLanes + Lane(), part.rows - 1);
#pragma unroll
    for (int t = 0; t < kCount; ++t) x[t][r] = __ldcs(from + t * stride);
  }
#pragma unroll
  for (int t = 0; t < kCount; ++t) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const float4 b = Vector(stage[step + t][4 * v]);
#pragma unroll
      for (int r = 0; r < kRows; ++r) AddScaled(sums[r][v], x[t][r], b);
    }
  }
}

// Through shared memory, so that the warp writes whole rows.
__device__ __forceinline__ void Store(const MambaSizes& n, const Part& part,
                                      const float4 (&sums)[kRows][kVectors], Stage& stage) {
  const int column = Lane() % kColumns;
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    __syncwarp();
#pragma unroll
    for (int v = 0; v < kVectors; ++v) Vector(stage[Lane()][4 * v]) = sums[r][v];
    __syncwarp();
    for (int i = Lane() / kColumns; i < kLanes; i += kLanes / kColumns) {
      const int row = r * kLanes + i;
      if (row < part.rows && column < part.columns) {
        part.out[row * n.state_size + column] = stage[i][column];
      }
    }
  }
}

__global__ void __launch_bounds__(kThreads, 4)
    FinalState(MambaSizes n, const float* a, const float* x, const float* b, float* out) {
  const int64_t warp = ThreadInGrid() / kLanes;
  if (warp >= Parts(n)) return;
  const int64_t column = warp % ColumnTiles(n) * kColumns;
  const int64_t row = warp / ColumnTiles(n) % RowTiles(n) * kRows * kLanes;
  const int64_t head = warp / ColumnTiles(n) / RowTiles(n);
  const int64_t start = head / n.heads * n.length * n.heads + head % n.heads;
  const Part part = {a + start,
                     x + start * n.head_size + row,
                     b + start * n.state_size + column,
                     out + (head * n.head_size + row) * n.state_size + column,
                     static_cast<int>(min(n.head_size - row, int64_t{kRows * kLanes})),
                     static_cast<int>(min(n.state_size - column, int64_t{kColumns}))};

  Stage& stage = SharedMemory<Stage>()[threadIdx.x / kLanes];
  float4 sums[kRows][kVectors] = {};
  double later = 0;
  for (int64_t first = (n.length - 1) / kSteps * kSteps; first >= 0; first -= kSteps) {
    const int steps = static_cast<int>(min(n.length - first, int64_t{kSteps}));
    StageDecayedB(n, part, first, steps, later, stage);
    int step = 0;
#pragma unroll 1
    for (; step + kStepsInFlight <= steps; step += kStepsInFlight) {
      AddSteps<kStepsInFlight>(n, part, first, step, stage, sums);
    }
#pragma unroll 1
    for (; step < steps; ++step) AddSteps<1>(n, part, first, step, stage, sums);
  }
  Store(n, part, sums, stage);
}

void Mamba2(const Call& call) {
  const MambaSizes n(call);
  constexpr int kWarps = kThreads / kLanes;
  Launch(call.stream<cudaStream_t>(), {CeilDiv(Parts(n), kWarps), kThreads, kWarps * sizeof(Stage)},
         FinalState, n, call.Input("A").data, call.Input("X").data, call.Input("B").data,
         call.Output("out").data);
}

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::Mamba2)
