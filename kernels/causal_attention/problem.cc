// minGPT's attention layer: c_proj of causal multi-head softmax attention over the queries, keys
// and values that c_attn gives.
#include <kerneldb/problem.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kerneldb {
namespace {

using Vector = std::vector<double>;

constexpr int64_t kSliceTokens = 64;

// The `count` outputs from `first` on of the linear layer `name`.
Vector Linear(const Inputs& inputs, const std::string& name, int64_t first, int64_t count,
              const Vector& x) {
  const float* weight = inputs[name + ".weight"] + first * x.size();
  const float* bias = inputs[name + ".bias"] + first;
  Vector y(count);
  for (int64_t row = 0; row < count; ++row) {
    y[row] = bias[row] + std::transform_reduce(x.begin(), x.end(), weight + row * x.size(), 0.0);
  }
  return y;
}

// One query against all the keys and values so far, with the heads side by side.
Vector Attend(const Vector& query, const std::vector<Vector>& keys,
              const std::vector<Vector>& values, int64_t head_size) {
  Vector y(query.size());
  for (size_t head = 0; head < query.size(); head += head_size) {
    const double* q = &query[head];
    Vector weights(keys.size());
    for (size_t t = 0; t < keys.size(); ++t) {
      weights[t] = std::inner_product(q, q + head_size, &keys[t][head], 0.0) / std::sqrt(head_size);
    }
    const double largest = *std::max_element(weights.begin(), weights.end());
    for (double& weight : weights) weight = std::exp(weight - largest);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (size_t t = 0; t < keys.size(); ++t) {
      for (size_t i = head; i < head + head_size; ++i) y[i] += weights[t] / total * values[t][i];
    }
  }
  return y;
}

class CausalAttention : public Problem {
 public:
  Description Describe() const override {
    return {.name = "causal-attention",
            .parameters = {{.name = "batch_size", .full = 128, .small = 4, .check = 3},
                           {.name = "seq_len", .full = 512, .small = 128, .check = 67},
                           {.name = "n_embd", .full = 768, .small = 384, .check = 57},
                           {.name = "n_head", .full = 8, .small = 4, .check = 3},
                           {.name = "max_seqlen", .full = 1024, .small = 1024, .check = 1024},
                           {"attn_pdrop", 0, 0, 0, Parameter::kReal},
                           {"resid_pdrop", 0, 0, 0, Parameter::kReal}},
            .family = "model",
            .kernelbench = "level3/43"};
  }

  std::string Validate(const Sizes& sizes) const override {
    if (sizes["n_embd"] % sizes["n_head"] != 0) return "n_embd must be a multiple of n_head";
    if (sizes["seq_len"] > sizes["max_seqlen"]) return "max_seqlen must be at least seq_len";
    if (sizes.Scalar("attn_pdrop") != 0 || sizes.Scalar("resid_pdrop") != 0) {
      return "attn_pdrop and resid_pdrop must be 0: a random result cannot be checked";
    }
    return "";
  }

  // With PyTorch's initial values the softmax is nearly flat, and hides a wrong scale. The check's
  // scores have a deviation of 9 × gain². In a tiny workload that is 36, so some overflow exp
  // unless the maximum is subtracted; in a larger one, fp32's rounding of such scores would come
  // close to the tolerance. Its c_proj brings the output back to about 1.
  std::vector<InputSpec> InputSpecs(const Sizes& sizes) const override {
    const int64_t width = sizes["n_embd"];
    const double unit = 1 / std::sqrt(width);
    const double gain =
        width <= 64 && sizes.Scalar("batch_size") * sizes["seq_len"] <= 256 ? 2 : 0.6;
    const Distribution initial = Uniform(-unit, unit);
    return {{"x", {sizes["batch_size"], sizes["seq_len"], width}, Uniform(), Normal(0, 3)},
            {"c_attn.weight", {3 * width, width}, initial, Normal(0, gain * unit)},
            {"c_attn.bias", {3 * width}, initial, Normal()},
            {"c_proj.weight", {width, width}, initial, Normal(0, unit / (3 * gain))},
            {"c_proj.bias", {width}, initial, Normal()}};
  }

  std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"out", {sizes["batch_size"], sizes["seq_len"], sizes["n_embd"]}}};
  }

  Cost LeastCost(const Sizes& sizes) const override {
    const double length = sizes["seq_len"], width = sizes["n_embd"];
    const double elements = sizes.Scalar("batch_size") * length * width;
    return {.bytes = 4 * (2 * elements + 4 * width * (width + 1)),
            .flops = elements * (8 * width + 2 * (length + 1))};
  }

  // A slice is a run of tokens of one sequence.
  int64_t SliceCount(const Sizes& sizes) const override {
    return sizes["batch_size"] * ((sizes["seq_len"] + kSliceTokens - 1) / kSliceTokens);
  }

  void Reference(const Sizes& sizes, const Inputs& inputs, int64_t slice,
                 Expected& expected) const override {
    const int64_t length = sizes["seq_len"], width = sizes["n_embd"];
    const int64_t runs = SliceCount(sizes) / sizes["batch_size"];
    const int64_t sequence = slice / runs, first = slice % runs * kSliceTokens;

    std::vector<Vector> keys, values;
    for (int64_t t = 0; t < std::min(length, first + kSliceTokens); ++t) {
      const int64_t offset = (sequence * length + t) * width;
      const Vector x(inputs["x"] + offset, inputs["x"] + offset + width);
      keys.push_back(Linear(inputs, "c_attn", width, width, x));
      values.push_back(Linear(inputs, "c_attn", 2 * width, width, x));
      if (t < first) continue;

      const Vector query = Linear(inputs, "c_attn", 0, width, x);
      const Vector y = Attend(query, keys, values, width / sizes["n_head"]);
      const Vector out = Linear(inputs, "c_proj", 0, width, y);
      for (int64_t i = 0; i < width; ++i) expected.Set(offset + i, out[i]);
    }
  }
};

}  // namespace
}  // namespace kerneldb

KERNELDB_PROBLEM(kerneldb::CausalAttention)
