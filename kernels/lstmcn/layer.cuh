// What the CUDA implementations of the LSTM share: its sizes, a layer's weights, and the cell.
#pragma once

#include <kerneldb/call.h>

#include <string>

#include "../cuda/gpu.cuh"

namespace kerneldb::gpu {

struct LstmSizes {
  explicit LstmSizes(const Call& call)
      : batch(call.Size("batch_size")),
        steps(call.Size("sequence_length")),
        inputs(call.Size("input_size")),
        hidden(call.Size("hidden_size")),
        layers(call.Size("num_layers")) {}

  __host__ __device__ int64_t InputsOf(int64_t layer) const { return layer == 0 ? inputs : hidden; }

  int64_t batch;
  int64_t steps;
  int64_t inputs;
  int64_t hidden;
  int64_t layers;
};

// Each has a row for every unit of the gates i, f, g and o, in that order.
struct LayerWeights {
  LayerWeights(const Call& call, int64_t layer)
      : input(call.Input("lstm.weight_ih_l" + std::to_string(layer)).data),
        recurrent(call.Input("lstm.weight_hh_l" + std::to_string(layer)).data),
        input_bias(call.Input("lstm.bias_ih_l" + std::to_string(layer)).data),
        recurrent_bias(call.Input("lstm.bias_hh_l" + std::to_string(layer)).data) {}

  __device__ float Bias(int64_t row) const { return input_bias[row] + recurrent_bias[row]; }

  const float* input;
  const float* recurrent;
  const float* input_bias;
  const float* recurrent_bias;
};

// Advances the cell state by a step, and returns the new hidden state.
__device__ inline float AdvanceCell(float4 gates, float& cell) {
  cell = Sigmoid(gates.y) * cell + Sigmoid(gates.x) * tanhf(gates.z);
  return Sigmoid(gates.w) * tanhf(cell);
}

}  // namespace kerneldb::gpu
