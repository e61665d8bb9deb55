// The last cell state of each layer of a stacked LSTM that starts from h0 and c0. The rows of the
// weights and biases hold the gates in the order i, f, g, o. The module's `fc` has no effect on it.
#include <kerneldb/problem.h>

#include <array>
#include <cmath>
#include <numeric>

namespace kerneldb {
namespace {

using Vector = std::vector<double>;

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// It keeps many partial sums, so that the compiler may use vectors. With wide ones, the reference
// is quick enough to give every element at the full size.
#ifdef __x86_64__
[[gnu::target_clones("avx2", "default")]]
#endif
double Dot(const Vector& x, const float* y) {
  std::array<double, 16> parts = {};
  size_t i = 0;
  for (; i + parts.size() <= x.size(); i += parts.size()) {
#pragma GCC unroll 16
    for (size_t j = 0; j < parts.size(); ++j) parts[j] += x[i + j] * y[i + j];
  }
  return std::inner_product(x.begin() + i, x.end(), y + i, std::reduce(parts.begin(), parts.end()));
}

// sums += weight · x + bias
void AddLinear(const float* weight, const float* bias, const Vector& x, Vector& sums) {
  for (size_t row = 0; row < sums.size(); ++row) {
    sums[row] += bias[row] + Dot(x, weight + row * x.size());
  }
}

class Lstmcn : public Problem {
 public:
  Description Describe() const override {
    return {.name = "lstmcn",
            .parameters = {{.name = "batch_size", .full = 10, .small = 10, .check = 3},
                           {.name = "sequence_length", .full = 512, .small = 64, .check = 67},
                           {.name = "input_size", .full = 128, .small = 64, .check = 19},
                           {.name = "hidden_size", .full = 256, .small = 128, .check = 37},
                           {.name = "num_layers", .full = 6, .small = 4, .check = 3},
                           {.name = "output_size", .full = 10, .small = 10, .check = 5},
                           {"dropout", 0, 0, 0, Parameter::kReal}},
            .family = "model",
            .kernelbench = "level3/37"};
  }

  std::string Validate(const Sizes& sizes) const override {
    if (sizes.Scalar("dropout") != 0) return "dropout must be 0: a random result cannot be checked";
    return sizes["num_layers"] <= 1024 ? "" : "num_layers must be at most 1024";
  }

  // With PyTorch's initial values the state forgets all but the last two dozen steps. A forget
  // gate held open keeps h0, c0 and the early steps in the result. Over hundreds of steps that
  // would also amplify rounding, were the recurrent weights not weak and the input gate nearly
  // shut.
  std::vector<InputSpec> InputSpecs(const Sizes& sizes) const override {
    const int64_t batch = sizes["batch_size"], input = sizes["input_size"];
    const int64_t hidden = sizes["hidden_size"], layers = sizes["num_layers"];
    const Distribution initial = Uniform(-1 / std::sqrt(hidden), 1 / std::sqrt(hidden));
    const Distribution weak = Uniform(-0.1 / std::sqrt(hidden), 0.1 / std::sqrt(hidden));
    const Distribution shut_input_gate = initial.Shifted(-3, 0, hidden);
    const Distribution open_forget_gate = initial.Shifted(6, hidden, 2 * hidden);

    std::vector<InputSpec> specs = {{"x", {batch, sizes["sequence_length"], input}},
                                    {"h0", {layers, batch, hidden}, Uniform(), Uniform(-1, 1)},
                                    {"c0", {layers, batch, hidden}}};
    for (int64_t layer = 0; layer < layers; ++layer) {
      const std::string suffix = "_l" + std::to_string(layer);
      const int64_t below = layer == 0 ? input : hidden;
      specs.push_back({"lstm.weight_ih" + suffix, {4 * hidden, below}, initial, initial});
      specs.push_back({"lstm.weight_hh" + suffix, {4 * hidden, hidden}, initial, weak});
      specs.push_back({"lstm.bias_ih" + suffix, {4 * hidden}, initial, open_forget_gate});
      specs.push_back({"lstm.bias_hh" + suffix, {4 * hidden}, initial, shut_input_gate});
    }
    specs.push_back({"fc.weight", {sizes["output_size"], hidden}, initial, initial});
    specs.push_back({"fc.bias", {sizes["output_size"]}, initial, initial});
    return specs;
  }

  std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"out", {sizes["num_layers"], sizes["batch_size"], sizes["hidden_size"]}}};
  }

  Cost LeastCost(const Sizes& sizes) const override {
    const double batch = sizes["batch_size"], input = sizes["input_size"];
    const double hidden = sizes["hidden_size"], layers = sizes["num_layers"];
    const double tokens = batch * sizes.Scalar("sequence_length");
    const double weights = 4 * hidden * (input + (2 * layers - 1) * hidden);
    return {.bytes = 4 * (tokens * input + weights + layers * hidden * (8 + 3 * batch)),
            .flops = 2 * tokens * weights};
  }

  // A slice is one sequence, through all the layers.
  int64_t SliceCount(const Sizes& sizes) const override { return sizes["batch_size"]; }

  void Reference(const Sizes& sizes, const Inputs& inputs, int64_t slice,
                 Expected& expected) const override {
    const int64_t input = sizes["input_size"], hidden = sizes["hidden_size"];
    std::vector<Vector> sequence(sizes["sequence_length"]);
    for (size_t t = 0; t < sequence.size(); ++t) {
      const float* x = inputs["x"] + (slice * sequence.size() + t) * input;
      sequence[t].assign(x, x + input);
    }

    for (int64_t layer = 0; layer < sizes["num_layers"]; ++layer) {
      const std::string suffix = "_l" + std::to_string(layer);
      const int64_t first = (layer * sizes["batch_size"] + slice) * hidden;
      Vector h(inputs["h0"] + first, inputs["h0"] + first + hidden);
      Vector c(inputs["c0"] + first, inputs["c0"] + first + hidden);
      for (Vector& x : sequence) {
        Vector gates(4 * hidden);
        AddLinear(inputs["lstm.weight_ih" + suffix], inputs["lstm.bias_ih" + suffix], x, gates);
        AddLinear(inputs["lstm.weight_hh" + suffix], inputs["lstm.bias_hh" + suffix], h, gates);
        for (int64_t j = 0; j < hidden; ++j) {
          const double i = Sigmoid(gates[j]), f = Sigmoid(gates[hidden + j]);
          const double g = std::tanh(gates[2 * hidden + j]), o = Sigmoid(gates[3 * hidden + j]);
          c[j] = f * c[j] + i * g;
          h[j] = o * std::tanh(c[j]);
        }
        x = h;  // The next layer's input.
      }
      for (int64_t j = 0; j < hidden; ++j) expected.Set(first + j, c[j]);
    }
  }
};

}  // namespace
}  // namespace kerneldb

KERNELDB_PROBLEM(kerneldb::Lstmcn)
