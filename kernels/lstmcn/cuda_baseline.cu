// The module's steps in order, a layer at a time: one product for the inputs of all steps, then for
// each step a product for the hidden state and a kernel for the cells.
#include <kerneldb/call.h>

#include "../cuda/blas.cuh"
#include "layer.cuh"

namespace kerneldb::gpu {
namespace {

// `gates` and `hidden` point to one step of tensors that are [batch, steps, ...].
void AdvanceCells(cudaStream_t stream, LstmSizes n, LayerWeights weights, const float* gates,
                  const float* last_cells, float* cells, float* hidden) {
  ForEach(stream, n.batch * n.hidden, [=] __device__(int64_t i) {
    const int64_t row = i / n.hidden * n.steps;
    const int64_t unit = i % n.hidden;
    const auto gate = [&](int g) {
      return gates[(row * 4 + g) * n.hidden + unit] + weights.Bias(g * n.hidden + unit);
    };
    float cell = last_cells[i];
    hidden[row * n.hidden + unit] = AdvanceCell({gate(0), gate(1), gate(2), gate(3)}, cell);
    cells[i] = cell;
  });
}

class Lstm {
 public:
  explicit Lstm(const Call& call)
      : n_(call),
        gates_(n_.batch * n_.steps * 4 * n_.hidden),
        hidden_(n_.batch * n_.steps * n_.hidden) {}

  void Run(const Call& call) const {
    for (int64_t layer = 0; layer < n_.layers; ++layer) RunLayer(call, layer);
  }

 private:
  void RunLayer(const Call& call, int64_t layer) const {
    const auto stream = call.stream<cudaStream_t>();
    const LayerWeights weights(call, layer);
    const int64_t state = layer * n_.batch * n_.hidden;
    float* cells = call.Output("out").data + state;

    blas_.Linear(stream, n_.batch * n_.steps, n_.InputsOf(layer), 4 * n_.hidden,
                 layer == 0 ? call.Input("x").data : hidden_.data(), weights.input, gates_.data());

    Matrix<const float> last_hidden = {call.Input("h0").data + state, n_.hidden};
    const float* last_cells = call.Input("c0").data + state;
    for (int64_t step = 0; step < n_.steps; ++step) {
      float* gates = gates_.data() + step * 4 * n_.hidden;
      float* hidden = hidden_.data() + step * n_.hidden;
      blas_.Multiply(stream, {.rows = n_.batch,
                              .columns = 4 * n_.hidden,
                              .depth = n_.hidden,
                              .a = last_hidden,
                              .b = {weights.recurrent, n_.hidden},
                              .c = {gates, n_.steps * 4 * n_.hidden},
                              .transpose = kTransposeB,
                              .keep = 1});
      AdvanceCells(stream, n_, weights, gates, last_cells, cells, hidden);
      last_hidden = {hidden, n_.steps * n_.hidden};
      last_cells = cells;
    }
  }

  LstmSizes n_;
  Buffer<> gates_;
  Buffer<> hidden_;
  Blas blas_;
};

}  // namespace
}  // namespace kerneldb::gpu

KERNELDB_KERNEL(kerneldb::gpu::Lstm)
