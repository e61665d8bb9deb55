// Three problems, each with a plain fp32 kernel. $PROBLEM chooses one, and $FAULT spoils it.
#include <kerneldb/call.h>
#include <kerneldb/problem.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <thread>

namespace kerneldb {
namespace {

bool Is(std::string_view problem) { return problem == std::getenv("PROBLEM"); }
bool Has(std::string_view fault) { return fault == std::getenv("FAULT"); }

// Each has m rows of outputs, and sums of k terms. A slice is a row.
class ByRows : public Problem {
 public:
  Description Describe() const override {
    return {.name = "rows", .parameters = {{"m", 32, 32, 5}, {"k", 2048, 2048, 12}}};
  }
  Cost LeastCost(const Sizes& /*sizes*/) const override {
    return {.flops = Has("costly") ? 1e15 : 0};
  }
  int64_t SliceCount(const Sizes& sizes) const override { return sizes["m"]; }
};

template <class Real, class Set>
void SoftmaxOfRow(const float* x, int64_t k, Set set) {
  const Real largest = *std::max_element(x, x + k);
  Real total = 0;
  for (int64_t i = 0; i < k; ++i) total += std::exp(x[i] - largest);
  for (int64_t i = 0; i < k; ++i) set(i, std::exp(x[i] - largest) / total);
}

class Softmax : public ByRows {
 public:
  std::vector<InputSpec> InputSpecs(const Sizes& sizes) const override {
    return {{"x", {sizes["m"], sizes["k"]}, Uniform(), Uniform(-2, 2)}};
  }
  std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"out", {sizes["m"], sizes["k"]}}};
  }
  Tolerance AllowedError(const Sizes& sizes) const override {
    return Has("slightly off, and allowed") ? Tolerance{0, 1e-3} : Problem::AllowedError(sizes);
  }
  void Reference(const Sizes& sizes, const Inputs& inputs, int64_t row,
                 Expected& expected) const override {
    if (Has("slow reference") && sizes["m"] > 5) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    const int64_t k = sizes["k"];
    SoftmaxOfRow<double>(inputs["x"] + row * k, k,
                         [&](int64_t i, double p) { expected.Set(row * k + i, p); });
  }

  static void Run(const Call& call) {
    const int64_t k = call.Size("k");
    const bool is_off = Has("slightly off") || Has("slightly off, and allowed");
    const float factor = Has("zeros") && k > 4096 ? 0 : is_off ? 1.0002f : 1;
    const Tensor<float> out = call.Output("out");
    for (int64_t at = 0; at < out.size; at += k) {
      SoftmaxOfRow<float>(&call.Input("x")[at], k,
                          [&](int64_t i, float p) { out[at + i] = factor * p; });
    }
  }
};

// The product of an m × k matrix and a k × 256 one.
class Gemm : public ByRows {
 public:
  static constexpr int64_t kWidth = 256;

  std::vector<InputSpec> InputSpecs(const Sizes& sizes) const override {
    return {{"a", {sizes["m"], sizes["k"]}, Normal()}, {"b", {sizes["k"], kWidth}, Normal()}};
  }
  std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"out", {sizes["m"], kWidth}}};
  }
  void Reference(const Sizes& sizes, const Inputs& inputs, int64_t row,
                 Expected& expected) const override {
    if (Has("costly")) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const std::vector<double> sums =
        Row<double>(inputs["a"] + row * sizes["k"], inputs["b"], sizes["k"]);
    for (int64_t j = 0; j < kWidth; ++j) expected.Set(row * kWidth + j, sums[j]);
  }

  static void Run(const Call& call) {
    const int64_t k = call.Size("k");
    for (int64_t row = 0; row < call.Size("m"); ++row) {
      std::ranges::copy(Row<float>(&call.Input("a")[row * k], call.Input("b").data, k),
                        &call.Output("out")[row * kWidth]);
    }
  }

 private:
  template <class Real>
  static std::vector<Real> Row(const float* a, const float* b, int64_t k) {
    std::vector<Real> sums(kWidth);
    for (int64_t i = 0; i < k; ++i) {
      for (int64_t j = 0; j < kWidth; ++j) sums[j] += Real{a[i]} * b[i * kWidth + j];
    }
    return sums;
  }
};

// A matrix of bytes, four to a word, times a vector.
class Packed : public ByRows {
 public:
  std::vector<InputSpec> InputSpecs(const Sizes& sizes) const override {
    const Distribution any = Uniform(-0x1p31, 0x1p31 - 1);
    return {{"w", {sizes["m"], sizes["k"] / 4}, any, any, Element::kInt32}, {"x", {sizes["k"]}}};
  }
  std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    return {{"out", {sizes["m"]}}};
  }
  void Reference(const Sizes& sizes, const Inputs& inputs, int64_t row,
                 Expected& expected) const override {
    expected.Set(row, Row<double>(inputs.Int32("w"), inputs["x"], row, sizes["k"], false));
  }

  static void Run(const Call& call) {
    for (int64_t row = 0; row < call.Size("m"); ++row) {
      call.Output("out")[row] = Row<float>(call.Input<int32_t>("w").data, call.Input("x").data, row,
                                           call.Size("k"), Has("low bytes"));
    }
  }

 private:
  template <class Real>
  static Real Row(const int32_t* words, const float* x, int64_t row, int64_t k, bool skips) {
    const int8_t* w = reinterpret_cast<const int8_t*>(words) + row * k;
    Real sum = 0;
    for (int64_t i = 0; i < k; ++i) sum += skips && i % 4 == 0 ? 0 : w[i] * Real{x[i]};
    return sum;
  }
};

void RunChosen(const Call& call) {
  (Is("softmax") ? Softmax::Run : Is("gemm") ? Gemm::Run : Packed::Run)(call);
}

}  // namespace

const Problem* ChosenProblem() {
  static const Softmax kSoftmax;
  static const Gemm kGemm;
  static const Packed kPacked;
  if (Is("softmax")) return &kSoftmax;
  if (Is("gemm")) return &kGemm;
  return &kPacked;
}

}  // namespace kerneldb

extern "C" const kerneldb::Problem* kerneldb_problem(int /*version*/) {
  return kerneldb::ChosenProblem();
}
KERNELDB_KERNEL(kerneldb::RunChosen)
