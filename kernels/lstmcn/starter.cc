// lstmcn: out[num_layers, batch_size, hidden_size] is the last cell state of each layer of a
// stacked LSTM over x[batch_size, sequence_length, input_size]. h0 and c0 are shaped like `out`.
// The rows of the weights and biases hold the gates in the order i, f, g, o.
#include <kerneldb/call.h>

#include <cmath>
#include <string>
#include <vector>

float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

// gates += weight · x + bias, for the layer that `suffix` names, such as "ih_l0".
void AddGates(const kerneldb::Call& call, const std::string& suffix, const float* x,
              std::vector<float>& gates) {
  const auto weight = call.Input("lstm.weight_" + suffix);
  const auto bias = call.Input("lstm.bias_" + suffix);
  const int64_t width = weight.shape[1];
  for (int64_t row = 0; row < bias.size; ++row) {
    float sum = bias[row];
    for (int64_t i = 0; i < width; ++i) sum += weight[row * width + i] * x[i];
    gates[row] += sum;
  }
}

void Lstm(const kerneldb::Call& call) {
  const auto x = call.Input("x");
  const auto h0 = call.Input("h0");
  const auto c0 = call.Input("c0");
  const auto c = call.Output("out");
  const int64_t layers = c.shape[0], batch = c.shape[1], hidden = c.shape[2], length = x.shape[1];

  std::vector<float> h(h0.data, h0.data + h0.size);
  for (int64_t i = 0; i < c.size; ++i) c[i] = c0[i];
  for (int64_t b = 0; b < batch; ++b) {
    for (int64_t t = 0; t < length; ++t) {
      const float* below = &x[(b * length + t) * x.shape[2]];
      for (int64_t layer = 0; layer < layers; ++layer) {
        const int64_t state = (layer * batch + b) * hidden;
        std::vector<float> gates(4 * hidden);
        AddGates(call, "ih_l" + std::to_string(layer), below, gates);
        AddGates(call, "hh_l" + std::to_string(layer), &h[state], gates);
        for (int64_t j = 0; j < hidden; ++j) {
          c[state + j] *= Sigmoid(gates[hidden + j]);
          c[state + j] += Sigmoid(gates[j]) * std::tanh(gates[2 * hidden + j]);
          h[state + j] = Sigmoid(gates[3 * hidden + j]) * std::tanh(c[state + j]);
        }
        below = &h[state];
      }
    }
  }
}

KERNELDB_KERNEL(Lstm)
