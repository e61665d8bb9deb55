// Its scalars `from` and `to` are the Elements of its input and its output. A float's result is
// 0.75 x[i] − 0.3 x[n − 1 − i], and an integer's the lesser of the two.
#include <kerneldb/problem.h>

#include <algorithm>

using kerneldb::Element;
using kerneldb::Sizes;

class Types : public kerneldb::Problem {
 public:
  kerneldb::Description Describe() const override {
    return {.name = "types",
            .parameters = {{"n", 600, 600, 38},
                           {"from", 0, 0, 0, kerneldb::Parameter::kInteger},
                           {"to", 0, 0, 0, kerneldb::Parameter::kInteger}}};
  }

  std::vector<kerneldb::InputSpec> InputSpecs(const Sizes& sizes) const override {
    const auto element = static_cast<Element>(sizes["from"]);
    const kerneldb::Distribution values = WithTypeOf(element, []<class T>(T*) {
      if constexpr (std::is_integral_v<T>) {
        return kerneldb::Uniform(std::numeric_limits<T>::min(),
                                 std::numeric_limits<T>::max() + 1.0);
      } else {
        return kerneldb::kIsPacked<T> ? kerneldb::Uniform(-5, 5) : kerneldb::Normal();
      }
    });
    return {{"x", {sizes["n"]}, values, values, element}};
  }

  std::vector<kerneldb::OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"out", {sizes["n"]}, static_cast<Element>(sizes["to"])}};
  }

  kerneldb::Cost LeastCost(const Sizes& /*sizes*/) const override { return {}; }
  int64_t SliceCount(const Sizes& /*sizes*/) const override { return 1; }

  void Reference(const Sizes& sizes, const kerneldb::Inputs& inputs, int64_t /*slice*/,
                 kerneldb::Expected& expected) const override {
    WithTypeOf(static_cast<Element>(sizes["from"]), [&]<class T>(T*) {
      const T* x = inputs.As<T>("x");
      for (int64_t i = 0, j = sizes["n"] - 1; j >= 0; ++i, --j) {
        if constexpr (std::is_integral_v<T>) {
          expected.SetInteger(i, std::min(x[i], x[j]));
        } else if constexpr (std::is_same_v<T, kerneldb::Fp4x2>) {
          expected.Set(i, 0.75 * Unpack(x, i) - 0.3 * Unpack(x, j));
        } else if constexpr (kerneldb::kIsPacked<T>) {
          expected.Set(i, std::min(Unpack(x, i), Unpack(x, j)));
        } else {
          expected.Set(i, 0.75 * x[i] - 0.3 * x[j]);
        }
      }
    });
  }
};

KERNELDB_PROBLEM(Types)
