// out[r] = the sum over row r of 1 + x + x² + ... + x^degree. At degree 1 it is bound by memory,
// and at a high degree by arithmetic. The input has a tenth more rows than the output needs, so
// that a kernel can be given more work of just the same kind.
#include <kerneldb/problem.h>

#include <cmath>

using kerneldb::Sizes;
using kerneldb::Uniform;

class RowPolynomial : public kerneldb::Problem {
 public:
  kerneldb::Description Describe() const override {
    return {.name = "row-polynomial",
            .parameters = {{.name = "rows", .full = 1000, .small = 200, .check = 20},
                           {.name = "degree", .full = 1, .small = 1, .check = 3}}};
  }

  std::vector<kerneldb::InputSpec> InputSpecs(const Sizes& sizes) const override {
    return {{.name = "x",
             .shape = {sizes["rows"] * 11 / 10, kColumns},
             .timed = Uniform(-0.9, 0.9),
             .check = Uniform(-0.9, 0.9)}};
  }

  std::vector<kerneldb::OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{.name = "out", .shape = {sizes["rows"]}}};
  }

  kerneldb::Cost LeastCost(const Sizes& sizes) const override {
    const double elements = sizes.Scalar("rows") * kColumns;
    return {.bytes = 4 * elements, .flops = 2 * elements * sizes.Scalar("degree")};
  }

  int64_t SliceCount(const Sizes& sizes) const override { return sizes["rows"]; }

  void Reference(const Sizes& sizes, const kerneldb::Inputs& inputs, int64_t row,
                 kerneldb::Expected& expected) const override {
    const float* x = inputs["x"] + row * kColumns;
    const int64_t degree = sizes["degree"];
    double sum = 0;
    for (int64_t c = 0; c < kColumns; ++c) sum += (1 - std::pow(x[c], degree + 1)) / (1.0 - x[c]);
    expected.Set(row, sum);
  }

 private:
  static constexpr int64_t kColumns = 6144;
};

KERNELDB_PROBLEM(RowPolynomial)
