// The final state of Mamba2's state-space layer, on which C and block_len have no effect:
//
//   out[b, h, p, n] = Σ_t exp(Σ_{s > t} A[b, s, h]) × X[b, t, h, p] × B[b, t, h, n]
#include <kerneldb/problem.h>

#include <algorithm>
#include <cmath>

namespace kerneldb {
namespace {

class Mamba2 : public Problem {
 public:
  Description Describe() const override {
    return {.name = "mamba2",
            .parameters = {{.name = "batch_size", .full = 2048, .small = 32, .check = 3},
                           {.name = "seq_length", .full = 128, .small = 128, .check = 69},
                           {.name = "n_heads", .full = 8, .small = 8, .check = 3},
                           {.name = "d_head", .full = 64, .small = 64, .check = 37},
                           {.name = "d_state", .full = 16, .small = 16, .check = 19},
                           {.name = "block_len", .full = 64, .small = 64, .check = 23}},
            .family = "model",
            .kernelbench = "level3/49"};
  }

  // The timed A is standard normal, as published, up to 128 steps; beyond that it narrows, or the
  // result would overflow fp32. The check's A decays so little that every step counts.
  std::vector<InputSpec> InputSpecs(const Sizes& sizes) const override {
    const int64_t batch = sizes["batch_size"], length = sizes["seq_length"];
    const int64_t heads = sizes["n_heads"];
    const double unit = 1 / std::sqrt(length);
    const double deviation = std::min(1.0, std::sqrt(128.0 / length));
    return {{"X", {batch, length, heads, sizes["d_head"]}},
            {"A", {batch, length, heads}, Normal(0, deviation), Normal(0, unit)},
            {"B", {batch, length, heads, sizes["d_state"]}, Normal()},
            {"C", {batch, length, heads, sizes["d_state"]}, Normal()}};
  }

  std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"out", {sizes["batch_size"], sizes["n_heads"], sizes["d_head"], sizes["d_state"]}}};
  }

  Cost LeastCost(const Sizes& sizes) const override {
    const double heads = sizes.Scalar("batch_size") * sizes.Scalar("n_heads");
    const double length = sizes["seq_length"], p = sizes["d_head"], n = sizes["d_state"];
    return {.bytes = 4 * heads * (length * (p + n + 1) + p * n),
            .flops = heads * length * (2 * p * n + std::min(p, n))};
  }

  // The outputs span many orders of magnitude, so each is held to the size of its own terms.
  Tolerance AllowedError(const Sizes& /*sizes*/) const override {
    return {.absolute = 0, .comparator = "sum_of_magnitudes"};
  }

  // A slice is the state of one head of one sequence.
  int64_t SliceCount(const Sizes& sizes) const override {
    return sizes["batch_size"] * sizes["n_heads"];
  }

  void Reference(const Sizes& sizes, const Inputs& inputs, int64_t slice,
                 Expected& expected) const override {
    const int64_t length = sizes["seq_length"], heads = sizes["n_heads"];
    const int64_t d_head = sizes["d_head"], d_state = sizes["d_state"];
    std::vector<double> state(d_head * d_state), magnitude(d_head * d_state);

    double later = 0;  // The sum of A over the steps after t.
    for (int64_t t = length - 1; t >= 0; --t) {
      const int64_t step = (slice / heads * length + t) * heads + slice % heads;
      const float* x = inputs["X"] + step * d_head;
      const float* b = inputs["B"] + step * d_state;
      const double decay = std::exp(later);
      for (int64_t p = 0; p < d_head; ++p) {
        for (int64_t n = 0; n < d_state; ++n) {
          const double term = decay * x[p] * b[n];
          state[p * d_state + n] += term;
          magnitude[p * d_state + n] += std::abs(term);
        }
      }
      later += inputs["A"][step];
    }
    for (size_t i = 0; i < state.size(); ++i) {
      expected.Set(slice * state.size() + i, state[i], magnitude[i]);
    }
  }
};

}  // namespace
}  // namespace kerneldb

KERNELDB_PROBLEM(kerneldb::Mamba2)
