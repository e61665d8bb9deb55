// signs = −1 where a byte is over 127, else 100; steps = the nearest whole number to 100 w; copy =
// 1e12 w.
#include <kerneldb/problem.h>

#include <cmath>

using kerneldb::Element;
using kerneldb::Sizes;

class Narrow : public kerneldb::Problem {
 public:
  kerneldb::Description Describe() const override { return {.name = "narrow"}; }

  std::vector<kerneldb::InputSpec> InputSpecs(const Sizes& /*sizes*/) const override {
    return {{.name = "bytes", .shape = {64}, .element = Element::kUint8},
            {"w", {64}, kerneldb::Uniform(), kerneldb::Uniform(), Element::kFp64, {}, true}};
  }

  std::vector<kerneldb::OutputSpec> OutputSpecs(const Sizes& /*sizes*/) const override {
    return {{"signs", {64}, Element::kInt8},
            {"steps", {64}, Element::kInt8},
            {"copy", {64}, Element::kFp64}};
  }

  kerneldb::Tolerance AllowedError(const Sizes& /*sizes*/) const override { return {1, 0}; }
  kerneldb::Cost LeastCost(const Sizes& /*sizes*/) const override { return {}; }
  int64_t SliceCount(const Sizes& /*sizes*/) const override { return 64; }

  // The copy is scaled so far up that the tolerance of 1 is tight.
  void Reference(const Sizes& /*sizes*/, const kerneldb::Inputs& inputs, int64_t i,
                 kerneldb::Expected& expected) const override {
    expected.Set(i, inputs.As<uint8_t>("bytes")[i] > 127 ? -1 : 100);
    expected.Set(i, std::round(100 * inputs.As<double>("w")[i]), {}, 1);
    expected.Set(i, 1e12 * inputs.As<double>("w")[i], {}, 2);
  }
};

KERNELDB_PROBLEM(Narrow)
