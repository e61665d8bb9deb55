// A linear layer as an inference library has it: C += A B, where B is the weights, which are known
// at set-up, and the rows of C may be further apart than they are long.
//
//   kerneldb run --problem problem.cc --shapes shapes.csv --kernel packed.cc
//
// To time oneDNN beside it, add --kernel 'onednn.cc -ldnnl'.
#include <kerneldb/problem.h>

#include <algorithm>
#include <array>

using kerneldb::Normal;
using kerneldb::Sizes;

class Sgemm : public kerneldb::Problem {
 public:
  kerneldb::Description Describe() const override {
    return {.name = "sgemm",
            .parameters = {{.name = "M", .full = 128, .small = 16, .check = 15},
                           {.name = "N", .full = 3072, .small = 256, .check = 67},
                           {.name = "K", .full = 768, .small = 128, .check = 37},
                           {"gap", 16, 16, 5, kerneldb::Parameter::kInteger}},
            .family = "gemm"};
  }

  std::string Validate(const Sizes& sizes) const override {
    return sizes["gap"] >= 0 ? "" : "gap, the room after each row of C, is at least 0";
  }

  std::vector<kerneldb::InputSpec> InputSpecs(const Sizes& sizes) const override {
    const int64_t m = sizes["M"], n = sizes["N"], k = sizes["K"];
    return {{.name = "A", .shape = {m, k}, .timed = Normal()},
            {.name = "B", .shape = {k, n}, .timed = Normal(0, 0.02), .constant = true},
            {.name = "C", .shape = {m, n}, .timed = Normal(), .strides = {n + sizes["gap"], 1}}};
  }

  std::vector<kerneldb::OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    const int64_t m = sizes["M"], n = sizes["N"];
    return {{.name = "C", .shape = {m, n}, .strides = {n + sizes["gap"], 1}, .in_place = true}};
  }

  kerneldb::Cost LeastCost(const Sizes& sizes) const override {
    const double m = sizes["M"], n = sizes["N"], k = sizes["K"];
    return {.bytes = 4 * (m * k + k * n + 2 * m * n), .flops = 2 * m * n * k};
  }

  // A slice is a tile of C.
  int64_t SliceCount(const Sizes& sizes) const override {
    return (sizes["M"] + kRows - 1) / kRows * TilesAcross(sizes);
  }

  // Here C is dense, and has its values from before the call.
  void Reference(const Sizes& sizes, const kerneldb::Inputs& inputs, int64_t slice,
                 kerneldb::Expected& expected) const override {
    const int64_t n = sizes["N"], k = sizes["K"];
    const int64_t top = slice / TilesAcross(sizes) * kRows;
    const int64_t left = slice % TilesAcross(sizes) * kColumns;
    const int64_t rows = std::min(kRows, sizes["M"] - top), columns = std::min(kColumns, n - left);
    const float *a = inputs["A"] + top * k, *b = inputs["B"] + left, *c = inputs["C"];
    std::array<std::array<double, kColumns>, kRows> sums = {};
    for (int64_t p = 0; p < k; ++p) {
      for (int64_t i = 0; i < rows; ++i) {
        const double factor = a[i * k + p];
        for (int64_t j = 0; j < columns; ++j) sums[i][j] += factor * b[p * n + j];
      }
    }
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t first = (top + i) * n + left;
      for (int64_t j = 0; j < columns; ++j) expected.Set(first + j, c[first + j] + sums[i][j]);
    }
  }

 private:
  static constexpr int64_t kRows = 8;
  static constexpr int64_t kColumns = 256;

  static int64_t TilesAcross(const Sizes& sizes) { return (sizes["N"] + kColumns - 1) / kColumns; }
};

KERNELDB_PROBLEM(Sgemm)
