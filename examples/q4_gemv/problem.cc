// A matrix of 4-bit weights times a vector. Each block of 32 weights in a row has a scale in fp16:
//
//   out[r] = Σ scales[r, c / 32] × weights[r, c] × x[c]
//
//   kerneldb run --problem problem.cc --kernel plain.cc --kernel fast.cc
#include <kerneldb/problem.h>

using kerneldb::Element;
using kerneldb::Fp16;
using kerneldb::Int4x2;
using kerneldb::Sizes;
using kerneldb::Uniform;

class Q4Gemv : public kerneldb::Problem {
 public:
  kerneldb::Description Describe() const override {
    return {.name = "q4-gemv",
            .parameters = {{.name = "rows", .full = 11008, .small = 256, .check = 7},
                           {.name = "columns", .full = 4096, .small = 1024, .check = 96}},
            .family = "gemv"};
  }

  std::string Validate(const Sizes& sizes) const override {
    return sizes["columns"] % kBlock == 0 ? "" : "columns must be a multiple of 32";
  }

  std::vector<kerneldb::InputSpec> InputSpecs(const Sizes& sizes) const override {
    const int64_t rows = sizes["rows"], columns = sizes["columns"];
    return {{.name = "weights",
             .shape = {rows, columns},
             .timed = kerneldb::Normal(0.5, 3),
             .check = Uniform(-8, 8),
             .element = Element::kInt4,
             .constant = true,
             .fill = GiveEachBlockItsLargest},
            {.name = "scales",
             .shape = {rows, columns / kBlock},
             .timed = Uniform(0.002, 0.01),
             .check = Uniform(-2, 2),
             .element = Element::kFp16,
             .constant = true},
            {.name = "x", .shape = {columns}, .timed = kerneldb::Normal()}};
  }

  std::vector<kerneldb::OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{.name = "out", .shape = {sizes["rows"]}}};
  }

  kerneldb::Cost LeastCost(const Sizes& sizes) const override {
    const double rows = sizes["rows"], columns = sizes["columns"];
    return {.bytes = rows * columns * (0.5 + 2.0 / kBlock) + 4 * (rows + columns),
            .flops = 2 * rows * columns};
  }

  // A slice is a row.
  int64_t SliceCount(const Sizes& sizes) const override { return sizes["rows"]; }

  void Reference(const Sizes& sizes, const kerneldb::Inputs& inputs, int64_t row,
                 kerneldb::Expected& expected) const override {
    const int64_t columns = sizes["columns"];
    const auto* weights = inputs.As<Int4x2>("weights");
    const auto* scales = inputs.As<Fp16>("scales");
    const float* x = inputs["x"];
    double sum = 0;
    for (int64_t c = 0; c < columns; ++c) {
      const int64_t index = row * columns + c;
      sum += static_cast<double>(scales[index / kBlock]) * Unpack(weights, index) * x[c];
    }
    expected.Set(row, sum);
  }

 private:
  static constexpr int64_t kBlock = 32;

  // A quantiser chooses a block's scale so that its largest weight becomes −8.
  static void GiveEachBlockItsLargest(kerneldb::Filling& weights) {
    for (int64_t first = 0; first < weights.size; first += kBlock) {
      Pack(weights.As<Int4x2>(), first + weights.random() % kBlock, -8);
    }
  }
};

KERNELDB_PROBLEM(Q4Gemv)
