// All layers run at once, as a wavefront, in one persistent kernel.
//
// In wave w, layer l takes step w − l, for which it needs only what wave w − 1 wrote. So there are
// steps + layers − 1 waves with a grid-wide barrier after each, instead of steps × layers launches.
//
// A tile is 16 units of one layer: 64 rows of its two weight matrices, side by side. If there is a
// multiprocessor for every tile, its weights stay in shared memory from the first wave to the last,
// and a wave moves only hidden states. Otherwise blocks take several tiles and stream the weights.
#include <cooperative_groups.h>
#include <kerneldb/call.h>

#include <algorithm>

#include "layer.cuh"

namespace kerneldb::gpu {
namespace {

constexpr int kUnits = 16;
constexpr int kSlices = kBlockThreads / kUnits;  // The threads that share a unit's sums.
constexpr int kWarps = kBlockThreads / kLanes;
constexpr int kStride = 4 * kSlices;  // The depth that a block covers in one round of its loop.
constexpr int kRows = 10;    // Sequences at a time: enough to use a weight more than it costs.
constexpr int kChunk = 512;  // How much of each row's input is staged at a time.

union Stage {
  float inputs[kRows][kChunk];
  float4 gates[kWarps][kRows][kUnits];
};

struct Network {
  __host__ __device__ int64_t TilesPerLayer() const { return CeilDiv(n.hidden, kUnits); }
  __host__ __device__ int64_t Tiles() const { return n.layers * TilesPerLayer(); }
  __host__ __device__ int64_t StateSize() const { return n.layers * n.batch * n.hidden; }
  __host__ __device__ int64_t Depth(int64_t layer) const {
    return RoundUp(n.InputsOf(layer) + n.hidden, kStride);
  }

  LstmSizes n;
  // A packed tile is [1 + depth][kUnits] vectors of the four gates: the biases, then the weights of
  // the layer's input, then those of its own hidden state, then zeros.
  int64_t tile_size;
  const float4* packed;
  const float* x;
  const float* h0;
  const float* c0;
  float* hidden;  // [2][layers][batch][hidden]: even and odd waves write different halves.
  float* cells;
};

void PackLayer(cudaStream_t stream, Network net, int64_t layer, LayerWeights weights,
               float4* packed) {
  ForEach(stream, net.TilesPerLayer() * net.tile_size, [=] __device__(int64_t i) {
    const int64_t hidden = net.n.hidden;
    const int64_t inputs = net.n.InputsOf(layer);
    const int64_t unit = i / net.tile_size * kUnits + i % kUnits;
    const int64_t k = i % net.tile_size / kUnits - 1;
    const auto gate = [&](int g) {
      const int64_t row = g * hidden + unit;
      if (unit >= hidden || k >= inputs + hidden) return 0.0F;
      if (k < 0) return weights.Bias(row);
      return k < inputs ? weights.input[row * inputs + k]
                        : weights.recurrent[row * hidden + k - inputs];
    };
    packed[layer * net.TilesPerLayer() * net.tile_size + i] = {gate(0), gate(1), gate(2), gate(3)};
  });
}

// What one layer reads in one step, from its first sequence on.
struct StepInputs {
  const float* below;  // x, or the hidden state of the layer below.
  int64_t below_stride;
  int64_t below_width;
  const float* own;
  int64_t own_width;
};

// Other multiprocessors wrote these values, so they are read from L2.
__device__ __forceinline__ void StageInputs(const StepInputs& in, int64_t first_row, int rows,
                                            int64_t first_k, Stage& stage) {
  float values[kChunk / kBlockThreads][kRows];
#pragma unroll
  for (int part = 0; part < kChunk / kBlockThreads; ++part) {
    const int64_t k = first_k + part * kBlockThreads + threadIdx.x;
    const bool below = k < in.below_width;
    const bool exists = k < in.below_width + in.own_width;
    const int64_t stride = below ? in.below_stride : in.own_width;
    const float* from = (below ? in.below + k : in.own + (k - in.below_width)) + first_row * stride;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      values[part][row] = exists && row < rows ? __ldcg(from + row * stride) : 0.0F;
    }
  }
  __syncthreads();
#pragma unroll
  for (int part = 0; part < kChunk / kBlockThreads; ++part) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      stage.inputs[row][part * kBlockThreads + threadIdx.x] = values[part][row];
    }
  }
  __syncthreads();
}

// Adds this thread's slice of the staged inputs times its unit's weights: 160 FMAs to 14 loads.
__device__ __forceinline__ void AddProducts(const float4* weights, int depth, const Stage& stage,
                                            float4 (&gates)[kRows]) {
#pragma unroll 2
  for (int k = threadIdx.x / kUnits * 4; k < depth; k += kStride) {
    const float4* column = weights + k * kUnits + threadIdx.x % kUnits;
    const float4 w[4] = {column[0], column[kUnits], column[2 * kUnits], column[3 * kUnits]};
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const float4 input = Vector(stage.inputs[row][k]);
      AddScaled(gates[row], input.x, w[0]);
      AddScaled(gates[row], input.y, w[1]);
      AddScaled(gates[row], input.z, w[2]);
      AddScaled(gates[row], input.w, w[3]);
    }
  }
}

// Sums the slices. Thread row × kUnits + unit gets the gates of that row and unit.
__device__ __forceinline__ float4 SumSlices(const float4 (&gates)[kRows], Stage& stage) {
  static_assert(2 * kUnits == kLanes && kRows % 2 == 0 && kRows <= kSlices);
  const int unit = threadIdx.x % kUnits;
  const int half = Lane() / kUnits;
  __syncthreads();
#pragma unroll
  for (int row = 0; row < kRows; row += 2) {
    // A warp holds two slices. Each keeps one row of a pair and gives away the other.
    float4 kept = half == 0 ? gates[row] : gates[row + 1];
    const float4 given = half == 0 ? gates[row + 1] : gates[row];
    const auto swap = [](float value) { return __shfl_xor_sync(kAllLanes, value, kUnits); };
    Add(kept, {swap(given.x), swap(given.y), swap(given.z), swap(given.w)});
    stage.gates[threadIdx.x / kLanes][row + half][unit] = kept;
  }
  __syncthreads();
  float4 sum = {};
  if (threadIdx.x < kRows * kUnits) {
#pragma unroll
    for (int warp = 0; warp < kWarps; ++warp) {
      Add(sum, stage.gates[warp][threadIdx.x / kUnits][unit]);
    }
  }
  return sum;
}

__device__ __forceinline__ void AdvanceTile(const Network& net, int64_t layer, int64_t first_unit,
                                            int64_t wave, const float4* tile, Stage& stage) {
  const LstmSizes& n = net.n;
  const int64_t step = wave - layer;
  if (step < 0 || step >= n.steps) return;
  const int64_t state = layer * n.batch * n.hidden;
  const float* last_wave = net.hidden + (wave + 1) % 2 * net.StateSize();
  const StepInputs inputs = {
      .below = layer == 0 ? net.x + step * n.inputs : last_wave + state - n.batch * n.hidden,
      .below_stride = layer == 0 ? n.steps * n.inputs : n.hidden,
      .below_width = n.InputsOf(layer),
      .own = (step == 0 ? net.h0 : last_wave) + state,
      .own_width = n.hidden};

  for (int64_t first_row = 0; first_row < n.batch; first_row += kRows) {
    const int rows = static_cast<int>(min(n.batch - first_row, int64_t{kRows}));
    const int row = threadIdx.x / kUnits;
    const int64_t unit = first_unit + threadIdx.x % kUnits;
    const bool has_cell = row < rows && unit < n.hidden;
    const int64_t index = state + (first_row + row) * n.hidden + unit;
    float cell = has_cell ? (step == 0 ? net.c0 : net.cells)[index] : 0.0F;

    float4 gates[kRows] = {};
    for (int64_t k = 0; k < net.Depth(layer); k += kChunk) {
      StageInputs(inputs, first_row, rows, k, stage);
      const int depth = static_cast<int>(min(net.Depth(layer) - k, int64_t{kChunk}));
      AddProducts(tile + (1 + k) * kUnits, depth, stage, gates);
    }
    float4 sum = SumSlices(gates, stage);
    if (has_cell) {
      Add(sum, tile[threadIdx.x % kUnits]);
      net.hidden[wave % 2 * net.StateSize() + index] = AdvanceCell(sum, cell);
      net.cells[index] = cell;
    }
  }
}

// One block for each tile.
__global__ void __launch_bounds__(kBlockThreads, 1) ResidentWavefront(Network net) {
  Stage* stage = SharedMemory<Stage>();
  auto* tile = reinterpret_cast<float4*>(stage + 1);
  for (int i = threadIdx.x; i < net.tile_size; i += kBlockThreads) {
    tile[i] = net.packed[blockIdx.x * net.tile_size + i];
  }
  const int64_t layer = blockIdx.x / net.TilesPerLayer();
  const int64_t first_unit = blockIdx.x % net.TilesPerLayer() * kUnits;
  for (int64_t wave = 0; wave < net.n.steps + net.n.layers - 1; ++wave) {
    AdvanceTile(net, layer, first_unit, wave, tile, *stage);
    cooperative_groups::this_grid().sync();
  }
}

__global__ void __launch_bounds__(kBlockThreads, 1) StreamingWavefront(Network net) {
  for (int64_t wave = 0; wave < net.n.steps + net.n.layers - 1; ++wave) {
    for (int64_t tile = blockIdx.x; tile < net.Tiles(); tile += gridDim.x) {
      AdvanceTile(net, tile / net.TilesPerLayer(), tile % net.TilesPerLayer() * kUnits, wave,
                  net.packed + tile * net.tile_size, *SharedMemory<Stage>());
    }
    cooperative_groups::this_grid().sync();
  }
}

class Lstm {
 public:
  explicit Lstm(const Call& call)
      : net_(Plan(call)), packed_(net_.Tiles() * net_.tile_size), hidden_(2 * net_.StateSize()) {
    const size_t resident_bytes = sizeof(Stage) + net_.tile_size * sizeof(float4);
    const bool resident = net_.Tiles() <= Multiprocessors() && resident_bytes <= MaxSharedBytes();
    kernel_ = resident ? ResidentWavefront : StreamingWavefront;
    grid_ = {.blocks = std::min<int64_t>(net_.Tiles(), Multiprocessors()),
             .shared_bytes = resident ? resident_bytes : sizeof(Stage),
             .cooperative = true};
    AllowSharedBytes(kernel_, grid_.shared_bytes);
  }

  void Run(const Call& call) const {
    const auto stream = call.stream<cudaStream_t>();
    Network net = net_;
    net.packed = packed_.data();
    net.x = call.Input("x").data;
    net.h0 = call.Input("h0").data;
    net.c0 = call.Input("c0").data;
    net.hidden = hidden_.data();
    net.cells = call.Output("out").data;
    for (int64_t layer = 0; layer < net.n.layers; ++layer) {
      PackLayer(stream, net, layer, LayerWeights(call, layer), packed_.data());
    }
    Launch(stream, grid_, kernel_, net);
  }

 private:
  static Network Plan(const Call& call) {
    Network net = {LstmSizes(call)};
    net.tile_size = (1 + std::max(net.Depth(0), net.Depth(net.n.layers - 1))) * kUnits;
    return net;
  }

  Network net_;
  Buffer<float4> packed_;
  Buffer<> hidden_;
  void (*kernel_)(Network);
  Grid grid_;
};

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::Lstm)
