// c[i, j] += a[i, j] × table[pages[j]], and copy[i, j] = a[i, j]. `a` is column-major, `c` and
// `copy` have gaps between their rows, the table is constant, and the pages are a permutation.
#include <kerneldb/problem.h>

#include <algorithm>
#include <numeric>

using kerneldb::Sizes;

class Layouts : public kerneldb::Problem {
 public:
  kerneldb::Description Describe() const override {
    return {.name = "layouts", .parameters = {{"Rows", 9, 9, 3}, {"C", 20, 20, 5}}};
  }

  std::vector<kerneldb::InputSpec> InputSpecs(const Sizes& sizes) const override {
    const int64_t m = sizes["Rows"], n = sizes["C"];
    const auto shuffle = [](kerneldb::Filling& pages) {
      auto* first = pages.As<uint16_t>();
      std::iota(first, first + pages.size, 0);
      std::shuffle(first, first + pages.size, pages.random);
    };
    return {{.name = "a", .shape = {m, n}, .strides = {1, m + 2}},
            {.name = "table", .shape = {n}, .constant = true},
            {.name = "pages", .shape = {n}, .element = kerneldb::Element::kUint16, .fill = shuffle},
            {.name = "c", .shape = {m, n}, .strides = {n + 3, 1}}};
  }

  std::vector<kerneldb::OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    const int64_t m = sizes["Rows"], n = sizes["C"];
    return {{.name = "c", .shape = {m, n}, .strides = {n + 3, 1}, .in_place = true},
            {.name = "copy", .shape = {m, n}, .strides = {n + 1, 1}}};
  }

  kerneldb::Cost LeastCost(const Sizes& /*sizes*/) const override { return {}; }
  int64_t SliceCount(const Sizes& /*sizes*/) const override { return 1; }

  void Reference(const Sizes& sizes, const kerneldb::Inputs& inputs, int64_t /*slice*/,
                 kerneldb::Expected& expected) const override {
    const float *a = inputs["a"], *table = inputs["table"], *c = inputs["c"];
    const auto* pages = inputs.As<uint16_t>("pages");
    for (int64_t i = 0; i < sizes["Rows"] * sizes["C"]; ++i) {
      expected.Set(i, c[i] + static_cast<double>(a[i]) * table[pages[i % sizes["C"]]]);
      expected.Set(i, a[i], {}, 1);
    }
  }
};

KERNELDB_PROBLEM(Layouts)
