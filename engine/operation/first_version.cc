// The types here have the layouts that the header had, and must never change. Those that they take
// from today's header have not changed since; before one does, it needs a copy here.
#include "engine/operation/first_version.h"

#include <memory>

namespace kerneldb::engine {

// These are outside any anonymous namespace, or the compiler could conclude that no class derives
// from FirstProblem.

struct FirstInputSpec {
  std::string name;
  Shape shape;
  Distribution timed, check;
  Element element;
};

struct FirstOutputSpec {
  std::string name;
  Shape shape;
  Element element;
};

class FirstProblem {
 public:
  virtual ~FirstProblem() = default;
  virtual Description Describe() const = 0;
  virtual std::string Validate(const Sizes& sizes) const = 0;
  virtual std::vector<FirstInputSpec> InputSpecs(const Sizes& sizes) const = 0;
  virtual std::vector<FirstOutputSpec> OutputSpecs(const Sizes& sizes) const = 0;
  virtual Cost LeastCost(const Sizes& sizes) const = 0;
  virtual Tolerance AllowedError(const Sizes& sizes) const = 0;
  virtual int64_t SliceCount(const Sizes& sizes) const = 0;
  virtual void Reference(const Sizes& sizes, const Inputs& inputs, int64_t slice,
                         Expected& expected) const = 0;
};

namespace {

class AdaptedProblem : public Problem {
 public:
  explicit AdaptedProblem(const void* first) : first_(*static_cast<const FirstProblem*>(first)) {}

  Description Describe() const override { return first_.Describe(); }
  std::string Validate(const Sizes& sizes) const override { return first_.Validate(sizes); }
  Cost LeastCost(const Sizes& sizes) const override { return first_.LeastCost(sizes); }
  Tolerance AllowedError(const Sizes& sizes) const override { return first_.AllowedError(sizes); }
  int64_t SliceCount(const Sizes& sizes) const override { return first_.SliceCount(sizes); }

  std::vector<InputSpec> InputSpecs(const Sizes& sizes) const override {
    std::vector<InputSpec> specs;
    for (const auto& [name, shape, timed, check, element] : first_.InputSpecs(sizes)) {
      specs.push_back({name, shape, timed, check, element});
    }
    return specs;
  }

  std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const override {
    std::vector<OutputSpec> specs;
    for (const auto& [name, shape, element] : first_.OutputSpecs(sizes)) {
      specs.push_back({name, shape, element});
    }
    return specs;
  }

  // A value's `last_bits` lie in what was padding.
  void Reference(const Sizes& sizes, const Inputs& inputs, int64_t slice,
                 Expected& expected) const override {
    static_assert(sizeof(Expected::Value) == 40);
    first_.Reference(sizes, inputs, slice, expected);
    for (Expected::Value& value : expected.values) value.last_bits = -1;
  }

 private:
  const FirstProblem& first_;
};

}  // namespace

const Problem* FromFirstVersion(const void* problem) {
  static std::map<const void*, AdaptedProblem> adapted;
  return &adapted.try_emplace(problem, problem).first->second;
}

}  // namespace kerneldb::engine
