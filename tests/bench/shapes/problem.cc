// C = A B, with nothing that the first version of the header lacks, so that any release can run it.
#include <kerneldb/problem.h>

using kerneldb::Sizes;

class PlainSgemm : public kerneldb::Problem {
 public:
  kerneldb::Description Describe() const override {
    return {.name = "sgemm",
            .parameters = {{"M", 128, 16, 15}, {"N", 768, 64, 67}, {"K", 768, 64, 37}}};
  }

  std::vector<kerneldb::InputSpec> InputSpecs(const Sizes& sizes) const override {
    return {{"A", {sizes["M"], sizes["K"]}}, {"B", {sizes["K"], sizes["N"]}}};
  }

  std::vector<kerneldb::OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"C", {sizes["M"], sizes["N"]}}};
  }

  kerneldb::Cost LeastCost(const Sizes& sizes) const override {
    const double m = sizes["M"], n = sizes["N"], k = sizes["K"];
    return {.bytes = 4 * (m * k + k * n + m * n), .flops = 2 * m * n * k};
  }

  kerneldb::Tolerance AllowedError(const Sizes& /*sizes*/) const override {
    return {.absolute = 0, .relative = 1e-4, .of_rms = 1e-4};
  }

  int64_t SliceCount(const Sizes& sizes) const override { return sizes["M"]; }

  void Reference(const Sizes& sizes, const kerneldb::Inputs& inputs, int64_t row,
                 kerneldb::Expected& expected) const override {
    const int64_t n = sizes["N"], k = sizes["K"];
    const float *a = inputs["A"] + row * k, *b = inputs["B"];
    std::vector<double> sums(n);
    for (int64_t p = 0; p < k; ++p) {
      for (int64_t j = 0; j < n; ++j) sums[j] += static_cast<double>(a[p]) * b[p * n + j];
    }
    for (int64_t j = 0; j < n; ++j) expected.Set(row * n + j, sums[j]);
  }
};

KERNELDB_PROBLEM(PlainSgemm)
