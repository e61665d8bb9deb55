// An operation of your own: out[r, c] = x[r, c] / sqrt(mean(x[r, :]²) + epsilon) × weight[c].
//
//   kerneldb run --problem problem.cc --kernel plain.cc --kernel fast.cc
#include <kerneldb/problem.h>

#include <cmath>

using kerneldb::Normal;
using kerneldb::Sizes;
using kerneldb::Uniform;

class RmsNorm : public kerneldb::Problem {
 public:
  kerneldb::Description Describe() const override {
    // The check's epsilon is large enough that forgetting it shows.
    return {.name = "rmsnorm",
            .parameters = {{.name = "rows", .full = 8192, .small = 256, .check = 5},
                           {.name = "columns", .full = 4096, .small = 1024, .check = 131},
                           {"epsilon", 1e-6, 1e-6, 0.125, kerneldb::Parameter::kReal}},
            .family = "rmsnorm"};
  }

  std::string Validate(const Sizes& sizes) const override {
    return sizes.Scalar("epsilon") > 0 ? "" : "epsilon must be above 0";
  }

  std::vector<kerneldb::InputSpec> InputSpecs(const Sizes& sizes) const override {
    return {{.name = "x",
             .shape = {sizes["rows"], sizes["columns"]},
             .timed = Normal(),
             .check = Normal()},
            {.name = "weight",
             .shape = {sizes["columns"]},
             .timed = Uniform(0.5, 1.5),
             .check = Normal(0, 2)}};
  }

  std::vector<kerneldb::OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{.name = "out", .shape = {sizes["rows"], sizes["columns"]}}};
  }

  kerneldb::Cost LeastCost(const Sizes& sizes) const override {
    const double elements = sizes.Scalar("rows") * sizes.Scalar("columns");
    return {.bytes = 4 * (2 * elements + sizes["columns"]), .flops = 4 * elements};
  }

  // A slice is a row.
  int64_t SliceCount(const Sizes& sizes) const override { return sizes["rows"]; }

  void Reference(const Sizes& sizes, const kerneldb::Inputs& inputs, int64_t row,
                 kerneldb::Expected& expected) const override {
    const int64_t columns = sizes["columns"];
    const float* x = inputs["x"] + row * columns;
    const float* weight = inputs["weight"];
    double squares = 0;
    for (int64_t c = 0; c < columns; ++c) squares += static_cast<double>(x[c]) * x[c];
    const double rms = std::sqrt(squares / columns + sizes.Scalar("epsilon"));
    for (int64_t c = 0; c < columns; ++c) expected.Set(row * columns + c, x[c] / rms * weight[c]);
  }
};

KERNELDB_PROBLEM(RmsNorm)
