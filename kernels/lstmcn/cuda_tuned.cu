// All layers run at once, as a wavefront, in one persistent kernel.
//
// A tile is 16 units of one layer: 64 rows of its two weight matrices. If there is a multiprocessor
// for every tile, its weights stay in shared memory from the first step to the last, and a step
// moves only hidden states. Otherwise blocks take several tiles and stream the weights.
//
// No barrier joins the blocks. Every hidden state has a place of its own, which starts out marked
// as unwritten, and whoever needs it reads until it is there. A step takes the layer below first,
// which is further ahead. By the time that is done, its own layer's last step has arrived too.
#include <kerneldb/call.h>

#include <algorithm>
#include <cmath>

#include "layer.cuh"

namespace kerneldb::gpu {
namespace {

constexpr int kUnits = 16;
constexpr int kWarps = kBlockThreads / kLanes;
// Each half of a warp takes four of a unit's terms in a round, and so the block takes this many.
constexpr int kWarpTerms = 8;
constexpr int kStride = kWarps * kWarpTerms;
constexpr int kRounds = kLanes / kWarpTerms;  // A warp stages the inputs for so many at a time.
constexpr int kRows = 10;  // Sequences at a time: enough to use a weight more than it costs.
constexpr unsigned kUnwritten = 0xffffffff;  // One of the NaNs.

struct Stage {
  float inputs[kWarps][kRows][kLanes];
  float4 gates[kWarps][kRows][kUnits];
};

struct Network {
  __host__ __device__ int64_t TilesPerLayer() const { return CeilDiv(n.hidden, kUnits); }
  __host__ __device__ int64_t Tiles() const { return n.layers * TilesPerLayer(); }
  __host__ __device__ int64_t StepSize() const { return n.batch * n.hidden; }
  __host__ __device__ int64_t HiddenSize() const { return n.layers * n.steps * StepSize(); }
  __host__ __device__ int64_t InputDepth(int64_t layer) const {
    return RoundUp(n.InputsOf(layer), kStride);
  }

  LstmSizes n;
  // A packed tile is [1 + depth][kUnits] vectors of the four gates: the biases, then the weights of
  // the layer's input, then those of its own hidden state. Both are padded with zeros to kStride.
  int64_t tile_size;
  const float4* packed;
  const float* x;
  const float* h0;
  const float* c0;
  float* hidden;  // [layers][steps][batch][hidden]
  float* cells;
};

void PackLayer(cudaStream_t stream, Network net, int64_t layer, LayerWeights weights,
               float4* packed) {
  ForEach(stream, net.TilesPerLayer() * net.tile_size, [=] __device__(int64_t i) {
    const int64_t hidden = net.n.hidden;
    const int64_t inputs = net.n.InputsOf(layer);
    const int64_t unit = i / net.tile_size * kUnits + i % kUnits;
    const int64_t k = i % net.tile_size / kUnits - 1;
    const int64_t own_k = k - net.InputDepth(layer);
    const auto gate = [&](int g) {
      const int64_t row = g * hidden + unit;
      if (unit >= hidden) return 0.0F;
      if (k < 0) return weights.Bias(row);
      if (k < inputs) return weights.input[row * inputs + k];
      return own_k >= 0 && own_k < hidden ? weights.recurrent[row * hidden + own_k] : 0.0F;
    };
    packed[layer * net.TilesPerLayer() * net.tile_size + i] = {gate(0), gate(1), gate(2), gate(3)};
  });
}

// One of the two things that a layer reads in a step, for up to kRows sequences.
struct Operand {
  const float* first;
  int64_t stride;
  int64_t width;
  int rows;
  bool is_awaited;  // Other blocks write it.
};

// A lane fetches one term of each row. The warp uses only what its own lanes have fetched.
__device__ __forceinline__ void StageInputs(const Operand& in, int64_t first_k,
                                            float (&staged)[kRows][kLanes]) {
  const int64_t k = first_k + Lane() / kWarpTerms * kStride + threadIdx.x / kLanes * kWarpTerms +
                    Lane() % kWarpTerms;
  float values[kRows] = {};
  for (bool is_missing = k < in.width; is_missing;) {
    is_missing = false;
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      if (row < in.rows) values[row] = Poll(in.first + row * in.stride + k);
    }
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      is_missing |= in.is_awaited && __float_as_uint(values[row]) == kUnwritten;
    }
  }
  __syncwarp();
#pragma unroll
  for (int row = 0; row < kRows; ++row) staged[row][Lane()] = values[row];
  __syncwarp();
}

// Adds this thread's slice of an operand times its unit's weights: 160 FMAs to 14 loads.
__device__ __forceinline__ void AddProducts(const Operand& in, const float4* weights, Stage& stage,
                                            float4 (&gates)[kRows]) {
  float(&staged)[kRows][kLanes] = stage.inputs[threadIdx.x / kLanes];
  const float4* column = weights + threadIdx.x / kUnits * 4 * kUnits + threadIdx.x % kUnits;
  for (int64_t k = 0; k < in.width; k += kRounds * kStride) {
    StageInputs(in, k, staged);
#pragma unroll
    for (int round = 0; round < kRounds; ++round, column += kStride * kUnits) {
      if (k + round * kStride >= in.width) break;
      const float4 w[4] = {column[0], column[kUnits], column[2 * kUnits], column[3 * kUnits]};
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        const float4 input = Vector(staged[row][round * kWarpTerms + Lane() / kUnits * 4]);
        AddScaled(gates[row], input.x, w[0]);
        AddScaled(gates[row], input.y, w[1]);
        AddScaled(gates[row], input.z, w[2]);
        AddScaled(gates[row], input.w, w[3]);
      }
    }
  }
}

// Sums the slices. Thread row × kUnits + unit gets the gates of that row and unit.
__device__ __forceinline__ float4 SumSlices(const float4 (&gates)[kRows], Stage& stage) {
  static_assert(2 * kUnits == kLanes && kRows % 2 == 0 && kRows * kUnits <= kBlockThreads);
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
                                            int64_t step, const float4* tile, Stage& stage) {
  const LstmSizes& n = net.n;
  for (int64_t first_row = 0; first_row < n.batch; first_row += kRows) {
    const int rows = static_cast<int>(min(n.batch - first_row, int64_t{kRows}));
    const int64_t state = layer * net.StepSize() + first_row * n.hidden;  // In h0, c0 and cells.
    float* hidden = net.hidden + (layer * n.steps + step) * net.StepSize() + first_row * n.hidden;
    const int row = threadIdx.x / kUnits;
    const int64_t unit = first_unit + threadIdx.x % kUnits;
    const bool has_cell = row < rows && unit < n.hidden;
    const int64_t index = row * n.hidden + unit;
    float cell = has_cell ? (step == 0 ? net.c0 : net.cells)[state + index] : 0.0F;

    const Operand below = {layer == 0 ? net.x + (first_row * n.steps + step) * n.inputs
                                      : hidden - n.steps * net.StepSize(),
                           layer == 0 ? n.steps * n.inputs : n.hidden, n.InputsOf(layer), rows,
                           layer > 0};
    const Operand own = {step == 0 ? net.h0 + state : hidden - net.StepSize(), n.hidden, n.hidden,
                         rows, step > 0};
    float4 gates[kRows] = {};
    AddProducts(below, tile + kUnits, stage, gates);
    AddProducts(own, tile + (1 + net.InputDepth(layer)) * kUnits, stage, gates);
    float4 sum = SumSlices(gates, stage);
    if (has_cell) {
      Add(sum, tile[threadIdx.x % kUnits]);
      const float value = AdvanceCell(sum, cell);
      Publish(hidden + index, __float_as_uint(value) == kUnwritten ? NAN : value);
      net.cells[state + index] = cell;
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
  __syncthreads();
  const int64_t layer = blockIdx.x / net.TilesPerLayer();
  const int64_t first_unit = blockIdx.x % net.TilesPerLayer() * kUnits;
  for (int64_t step = 0; step < net.n.steps; ++step) {
    AdvanceTile(net, layer, first_unit, step, tile, *stage);
  }
}

// In wave w, layer l takes step w − l. It waits only for earlier waves, so none waits for ever.
__global__ void __launch_bounds__(kBlockThreads, 1) StreamingWavefront(Network net) {
  for (int64_t wave = 0; wave < net.n.steps + net.n.layers - 1; ++wave) {
    for (int64_t tile = blockIdx.x; tile < net.Tiles(); tile += gridDim.x) {
      const int64_t layer = tile / net.TilesPerLayer();
      if (wave < layer || wave - layer >= net.n.steps) continue;
      AdvanceTile(net, layer, tile % net.TilesPerLayer() * kUnits, wave - layer,
                  net.packed + tile * net.tile_size, *SharedMemory<Stage>());
    }
  }
}

class Lstm {
 public:
  explicit Lstm(const Call& call)
      : net_(Plan(call)), packed_(net_.Tiles() * net_.tile_size), hidden_(net_.HiddenSize()) {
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
    Check(cudaMemsetAsync(net.hidden, kUnwritten & 0xff, net.HiddenSize() * sizeof(float), stream));
    for (int64_t layer = 0; layer < net.n.layers; ++layer) {
      PackLayer(stream, net, layer, LayerWeights(call, layer), packed_.data());
    }
    Launch(stream, grid_, kernel_, net);
  }

 private:
  static Network Plan(const Call& call) {
    Network net = {LstmSizes(call)};
    const int64_t inputs = std::max(net.InputDepth(0), net.InputDepth(net.n.layers - 1));
    net.tile_size = (1 + inputs + RoundUp(net.n.hidden, kStride)) * kUnits;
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
