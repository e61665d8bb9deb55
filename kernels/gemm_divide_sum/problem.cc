// out[b, 0] = scaling_factor × Σ_h (x · weightᵀ)[b, h] / 2
#include <kerneldb/problem.h>

#include <algorithm>
#include <numeric>

namespace kerneldb {
namespace {

// Enough rows that a slice's own rms is close to that of the whole output.
constexpr int64_t kSliceRows = 512;

class GemmDivideSum : public Problem {
 public:
  Description Describe() const override {
    return {.name = "gemm-divide-sum",
            .parameters = {{.name = "batch_size", .full = 1024, .small = 128, .check = 37},
                           {.name = "input_size", .full = 8192, .small = 1024, .check = 131},
                           {.name = "hidden_size", .full = 8192, .small = 1024, .check = 67},
                           {"scaling_factor", 1.5, 1.5, 1.5, Parameter::kReal}},
            .family = "gemm",
            .kernelbench = "level2/14"};
  }

  std::vector<InputSpec> InputSpecs(const Sizes& sizes) const override {
    return {{"x", {sizes["batch_size"], sizes["input_size"]}, Uniform(), Normal(0, 0.5)},
            {"weight", {sizes["hidden_size"], sizes["input_size"]}, Normal(), Normal(0, 0.5)}};
  }

  std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"out", {sizes["batch_size"], 1}}};
  }

  Cost LeastCost(const Sizes& sizes) const override {
    const double batch = sizes["batch_size"], input = sizes["input_size"];
    const double hidden = sizes["hidden_size"];
    return {.bytes = 4 * ((batch + hidden) * input + batch), .flops = (hidden + 2 * batch) * input};
  }

  // Where many terms cancel, fp32 leaves an error in proportion to the typical output, not to the
  // particular one.
  Tolerance AllowedError(const Sizes& sizes) const override {
    if (sizes.Scalar("input_size") * sizes.Scalar("hidden_size") <= 65536) {
      return Problem::AllowedError(sizes);
    }
    return {.absolute = 0, .of_rms = 1e-4, .comparator = "allclose_rms"};
  }

  // A slice is a run of rows.
  int64_t SliceCount(const Sizes& sizes) const override {
    return std::max<int64_t>(1, sizes["batch_size"] / kSliceRows);
  }

  // Σ_h Σ_i x[b, i] × weight[h, i], with the sum over h taken first: in the other order one row
  // would cost as much as a whole slice does.
  void Reference(const Sizes& sizes, const Inputs& inputs, int64_t slice,
                 Expected& expected) const override {
    const int64_t input = sizes["input_size"], hidden = sizes["hidden_size"];
    const float* weight = inputs["weight"];
    std::vector<double> columns(input);
    for (int64_t h = 0; h < hidden; ++h) {
      for (int64_t i = 0; i < input; ++i) columns[i] += weight[h * input + i];
    }

    const bool last = slice == SliceCount(sizes) - 1;
    const int64_t end = last ? sizes["batch_size"] : (slice + 1) * kSliceRows;
    for (int64_t b = slice * kSliceRows; b < end; ++b) {
      const float* x = inputs["x"] + b * input;
      const double sum = std::inner_product(columns.begin(), columns.end(), x, 0.0);
      expected.Set(b, sum / 2 * sizes.Scalar("scaling_factor"));
    }
  }
};

}  // namespace
}  // namespace kerneldb

KERNELDB_PROBLEM(kerneldb::GemmDivideSum)
