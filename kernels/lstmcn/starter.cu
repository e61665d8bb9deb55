// lstmcn: out[num_layers, batch_size, hidden_size] is the last cell state of each layer of a
// stacked LSTM over x[batch_size, sequence_length, input_size], started from h0 and c0.
#include <kerneldb/call.h>
#include <kerneldb/cuda.h>

#include <string>

// The weights' rows are those of the gates i, f, g and o, in that order.
struct Layer {
  int64_t steps, inputs, hidden;
  const float *weight_ih, *weight_hh, *bias_ih, *bias_hh, *h0, *c0;
  const float* x;  // [batch_size, steps, inputs]
  float* h;        // [batch_size, steps, hidden]
  float* c;        // [batch_size, hidden]
};

__device__ float Gate(const Layer& layer, int64_t row, const float* x, const float* h) {
  float sum = layer.bias_ih[row] + layer.bias_hh[row];
  for (int64_t i = 0; i < layer.inputs; ++i) sum += layer.weight_ih[row * layer.inputs + i] * x[i];
  for (int64_t i = 0; i < layer.hidden; ++i) sum += layer.weight_hh[row * layer.hidden + i] * h[i];
  return sum;
}

__device__ float Sigmoid(float x) { return 1 / (1 + expf(-x)); }

// One block for each sequence. Its threads share the units.
__global__ void LayerKernel(Layer layer) {
  const int64_t b = blockIdx.x;
  const int64_t hidden = layer.hidden;
  for (int64_t t = 0; t < layer.steps; ++t) {
    const float* x = layer.x + (b * layer.steps + t) * layer.inputs;
    float* h = layer.h + (b * layer.steps + t) * hidden;
    const float* last_h = t == 0 ? layer.h0 + b * hidden : h - hidden;
    const float* last_c = (t == 0 ? layer.c0 : layer.c) + b * hidden;
    for (int64_t unit = threadIdx.x; unit < hidden; unit += blockDim.x) {
      const float i = Sigmoid(Gate(layer, unit, x, last_h));
      const float f = Sigmoid(Gate(layer, hidden + unit, x, last_h));
      const float g = tanhf(Gate(layer, 2 * hidden + unit, x, last_h));
      const float o = Sigmoid(Gate(layer, 3 * hidden + unit, x, last_h));
      const float c = f * last_c[unit] + i * g;
      layer.c[b * hidden + unit] = c;
      h[unit] = o * tanhf(c);
    }
    __syncthreads();
  }
}

class Lstm {
 public:
  // Untimed. Room for two layers' hidden states: one is read while the other is written.
  explicit Lstm(const kerneldb::Call& call)
      : size_(call.Size("batch_size") * call.Size("sequence_length") * call.Size("hidden_size")),
        states_(2 * size_) {}

  void Run(const kerneldb::Call& call) {
    const auto stream = call.stream<cudaStream_t>();
    const unsigned batch = call.Size("batch_size");
    const int64_t hidden = call.Size("hidden_size");
    const float* x = call.Input("x").data;
    for (int64_t l = 0; l < call.Size("num_layers"); ++l) {
      const std::string suffix = "_l" + std::to_string(l);
      const Layer layer = {call.Size("sequence_length"),
                           l == 0 ? call.Size("input_size") : hidden,
                           hidden,
                           call.Input("lstm.weight_ih" + suffix).data,
                           call.Input("lstm.weight_hh" + suffix).data,
                           call.Input("lstm.bias_ih" + suffix).data,
                           call.Input("lstm.bias_hh" + suffix).data,
                           call.Input("h0").data + l * batch * hidden,
                           call.Input("c0").data + l * batch * hidden,
                           x,
                           states_.data() + l % 2 * size_,
                           call.Output("out").data + l * batch * hidden};
      LayerKernel<<<batch, 256, 0, stream>>>(layer);
      x = layer.h;
    }
  }

 private:
  int64_t size_;
  kerneldb::gpu::Buffer<float> states_;
};

KERNELDB_KERNEL(Lstm)
