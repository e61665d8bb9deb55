// The module's steps in order, on oneDNN: for each layer, the projection of all its inputs, then
// one recurrent product and one update of the cells for each step. `fc` is left out, as its result
// is not used.
#include <kerneldb/call.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/onednn.h"
#include "kernels/cpu/parallel.h"

namespace kerneldb::lstmcn {
namespace {

float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

class Baseline {
 public:
  explicit Baseline(const Call& call)
      : batch_(call.Size("batch_size")),
        length_(call.Size("sequence_length")),
        hidden_(call.Size("hidden_size")),
        gates_(batch_ * length_ * 4 * hidden_),
        outputs_(batch_ * length_ * hidden_) {}

  void Run(const Call& call) {
    const auto c0 = call.Input("c0");
    std::copy_n(c0.data, c0.size, call.Output("out").data);
    for (int64_t layer = 0; layer < call.Size("num_layers"); ++layer) RunLayer(call, layer);
  }

 private:
  void RunLayer(const Call& call, int64_t layer) const {
    const auto parameter = [&](const std::string& name) {
      return call.Input("lstm." + name + "_l" + std::to_string(layer)).data;
    };
    const float* weight_hh = parameter("weight_hh");
    const float* bias_hh = parameter("bias_hh");
    float* cells = call.Output("out").data + layer * batch_ * hidden_;
    cpu::Linear(call.threads(), batch_ * length_, layer == 0 ? call.Size("input_size") : hidden_,
                4 * hidden_, layer == 0 ? call.Input("x").data : outputs_.data(),
                parameter("weight_ih"), parameter("bias_ih"), gates_.data());

    cpu::Operand h = {call.Input("h0").data + layer * batch_ * hidden_, hidden_};
    for (int64_t t = 0; t < length_; ++t) {
      cpu::Gemm(call.threads(), batch_, 4 * hidden_, hidden_, h,
                {weight_hh, hidden_, /*transposed=*/true}, gates_.data() + t * 4 * hidden_,
                length_ * 4 * hidden_, /*accumulate=*/true);
      cpu::ParallelFor(call.threads(), batch_, [&](int64_t b, int) {
        UpdateCells(b * length_ + t, bias_hh, cells + b * hidden_);
      });
      h = {outputs_.data() + t * hidden_, length_ * hidden_};
    }
  }

  void UpdateCells(int64_t token, const float* bias, float* c) const {
    const float* gates = gates_.data() + token * 4 * hidden_;
    float* h = outputs_.data() + token * hidden_;
    for (int64_t j = 0; j < hidden_; ++j) {
      const auto gate = [&](int which) {
        return gates[which * hidden_ + j] + bias[which * hidden_ + j];
      };
      c[j] = Sigmoid(gate(1)) * c[j] + Sigmoid(gate(0)) * std::tanh(gate(2));
      h[j] = Sigmoid(gate(3)) * std::tanh(c[j]);
    }
  }

  int64_t batch_, length_, hidden_;
  cpu::Buffer gates_;    // [batch, length, 4 × hidden]
  cpu::Buffer outputs_;  // [batch, length, hidden]
};

}  // namespace
}  // namespace kerneldb::lstmcn

KERNELDB_KERNEL(kerneldb::lstmcn::Baseline)
