// The mean of x over one of its three axes.
#include <kerneldb/problem.h>

#include <algorithm>

namespace kerneldb {
namespace {

constexpr int64_t kRun = 1024;

// x, seen as [outer, reduced, inner].
struct Axes {
  explicit Axes(const Sizes& sizes) {
    const int64_t dim = (sizes["dim"] + 3) % 3;
    const Shape shape = {sizes["batch_size"], sizes["dim1"], sizes["dim2"]};
    for (int axis = 0; axis < 3; ++axis) {
      (axis < dim ? outer : axis == dim ? reduced : inner) *= shape[axis];
      if (axis != dim) kept.push_back(shape[axis]);
    }
  }

  int64_t Runs() const { return (inner + kRun - 1) / kRun; }

  int64_t outer = 1, reduced = 1, inner = 1;
  Shape kept;
};

class MeanReduction : public Problem {
 public:
  Description Describe() const override {
    return {.name = "mean-reduction",
            .parameters = {{.name = "batch_size", .full = 128, .small = 4, .check = 3},
                           {.name = "dim1", .full = 4096, .small = 1024, .check = 131},
                           {.name = "dim2", .full = 4095, .small = 1023, .check = 67},
                           {"dim", 1, 1, 1, Parameter::kInteger}},
            .family = "reduction",
            .kernelbench = "level1/48"};
  }

  std::string Validate(const Sizes& sizes) const override {
    return sizes["dim"] >= -3 && sizes["dim"] < 3 ? "" : "dim must be from -3 to 2";
  }

  // Values well above the absolute tolerance expose a dropped row, and half precision.
  std::vector<InputSpec> InputSpecs(const Sizes& sizes) const override {
    return {{.name = "x",
             .shape = {sizes["batch_size"], sizes["dim1"], sizes["dim2"]},
             .timed = Uniform(0, 1),
             .check = Uniform(-32, 32)}};
  }

  std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"out", Axes(sizes).kept}};
  }

  Cost LeastCost(const Sizes& sizes) const override {
    const Axes x(sizes);
    const double outputs = x.outer * x.inner;
    return {.bytes = 4 * outputs * (x.reduced + 1), .flops = outputs * x.reduced};
  }

  // A slice is a run of neighbouring means, for one index of the outer axes.
  int64_t SliceCount(const Sizes& sizes) const override {
    const Axes axes(sizes);
    return axes.outer * axes.Runs();
  }

  void Reference(const Sizes& sizes, const Inputs& inputs, int64_t slice,
                 Expected& expected) const override {
    const Axes axes(sizes);
    const int64_t outer = slice / axes.Runs();
    const int64_t first = slice % axes.Runs() * kRun;
    const float* x = inputs["x"] + outer * axes.reduced * axes.inner + first;

    std::vector<double> sums(std::min(kRun, axes.inner - first));
    for (int64_t row = 0; row < axes.reduced; ++row) {
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += x[row * axes.inner + i];
    }
    for (size_t i = 0; i < sums.size(); ++i) {
      expected.Set(outer * axes.inner + first + i, sums[i] / axes.reduced);
    }
  }
};

}  // namespace
}  // namespace kerneldb

KERNELDB_PROBLEM(kerneldb::MeanReduction)
