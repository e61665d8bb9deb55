// Version 1 of the header, against which released problems were built. It never changes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#define KERNELDB_PROBLEM_VERSION 1

namespace kerneldb {

// A number that `--set` can change.
struct Parameter {
  enum Kind {
    kSize,     // A whole number, at least 1.
    kInteger,  // Any whole number, such as the axis to reduce.
    kReal,
  };

  std::string name;
  double full;
  double small;
  // For the case that is checked in full: tiny and awkward, such as a prime or one past a tile.
  // A parameter that is not a size keeps a value from `--set` there too.
  double check;
  Kind kind = kSize;
};

struct Description {
  std::string name;  // "mean-reduction"
  std::vector<Parameter> parameters;
  std::string family = "other";
  std::string kernelbench;  // "level1/48", if this is that problem.
  // Also check calls at the real size on the `check` distributions, and on a few values from their
  // ends. Turn this off if correct fp32 code cannot meet the tolerance there.
  bool probe_real_size = true;
};

// The parameters' values in one workload.
struct Sizes {
  std::map<std::string, double> values;

  double Scalar(const std::string& name) const {
    const auto found = values.find(name);
    if (found == values.end()) throw std::out_of_range("there is no parameter '" + name + "'");
    return found->second;
  }
  int64_t operator[](const std::string& name) const { return static_cast<int64_t>(Scalar(name)); }
};

struct Distribution {
  enum Kind { kUniform, kNormal };

  // Adds `amount` to the elements whose flat index is in [begin, end), as for one gate's bias.
  Distribution Shifted(double amount, int64_t begin, int64_t end) const {
    return {kind, location, scale, amount, begin, end};
  }

  // location + scale × (uniform on [0, 1), or standard normal). Integer tensors round it down.
  Kind kind = kUniform;
  double location = 0;
  double scale = 1;
  double shift = 0;
  int64_t shift_begin = 0;
  int64_t shift_end = 0;
};

inline Distribution Uniform(double low = 0, double high = 1) {
  return {Distribution::kUniform, low, high - low, 0, 0, 0};
}

inline Distribution Normal(double mean = 0, double deviation = 1) {
  return {Distribution::kNormal, mean, deviation, 0, 0, 0};
}

using Shape = std::vector<int64_t>;

// A kFloat tensor is fp32 unless `--dtype` says otherwise.
enum class Element { kFloat, kInt32, kInt64 };

struct InputSpec {
  std::string name;
  Shape shape;
  Distribution timed = Uniform();
  Distribution check = Normal();  // Chosen to expose mistakes.
  Element element = Element::kFloat;
};

struct OutputSpec {
  std::string name;
  Shape shape;
  Element element = Element::kFloat;
};

// An element passes if |actual − expected| ≤ absolute + of_rms × rms(expected) + relative × S,
// where S is |expected| unless the reference gives the element a scale of its own.
struct Tolerance {
  double absolute = 1e-4;
  double relative = 1e-4;
  double of_rms = 0;
  std::string comparator = "allclose";  // The rule's name in the workload's record.
};

// The comparator of a problem that states no tolerance.
inline constexpr const char* kMeasuredRounding = "measured_rounding";

// The least that any implementation must move and compute. A run far below the time that these
// allow is not believed, so leave out inputs that need not be read.
struct Cost {
  double bytes = 0;
  double flops = 0;
};

// The values that the kernel was given, dense and row-major.
struct Inputs {
  struct Entry {
    const void* data;
    Element element;
  };
  std::map<std::string, Entry> tensors;

  const float* operator[](const std::string& name) const {
    return static_cast<const float*>(Find(name, Element::kFloat));
  }
  const int32_t* Int32(const std::string& name) const {
    return static_cast<const int32_t*>(Find(name, Element::kInt32));
  }
  const int64_t* Int64(const std::string& name) const {
    return static_cast<const int64_t*>(Find(name, Element::kInt64));
  }

  const void* Find(const std::string& name, Element element) const {
    const auto found = tensors.find(name);
    if (found == tensors.end() || found->second.element != element) {
      throw std::out_of_range("there is no input '" + name + "' of that type");
    }
    return found->second.data;
  }
};

// The right values of some elements of the outputs.
struct Expected {
  struct Value {
    int64_t index;  // Flat, row-major.
    double value;
    std::optional<double> scale;  // The S of Tolerance.
    int output;                   // Its place in OutputSpecs().
  };
  std::vector<Value> values;

  void Set(int64_t index, double value, std::optional<double> scale = {}, int output = 0) {
    values.push_back({index, value, scale, output});
  }
};

class Problem {
 public:
  virtual ~Problem() = default;

  virtual Description Describe() const = 0;
  // Why these values make no workload, or "" if they do. The other methods see only those that do.
  virtual std::string Validate(const Sizes& /*sizes*/) const { return ""; }
  virtual std::vector<InputSpec> InputSpecs(const Sizes& sizes) const = 0;
  virtual std::vector<OutputSpec> OutputSpecs(const Sizes& sizes) const = 0;
  virtual Cost LeastCost(const Sizes& sizes) const = 0;
  // Unless this is overridden, kerneldb allows a multiple of what rounding does to the outputs.
  virtual Tolerance AllowedError(const Sizes& /*sizes*/) const {
    return {.comparator = kMeasuredRounding};
  }

  // The reference divides the outputs into slices, in any way that covers every element. Most calls
  // of a large workload are checked on random slices: the cheaper one is, the more calls are.
  virtual int64_t SliceCount(const Sizes& sizes) const = 0;
  // Computes one slice in float64. Several threads call this at once.
  virtual void Reference(const Sizes& sizes, const Inputs& inputs, int64_t slice,
                         Expected& expected) const = 0;
};

}  // namespace kerneldb

// Returns null to a kerneldb that speaks another version of this header.
extern "C" __attribute__((visibility("default"))) const kerneldb::Problem* kerneldb_problem(
    int version);

// Exports a class as the library's operation. Use it once, at global scope.
#define KERNELDB_PROBLEM(...)                                         \
  extern "C" const kerneldb::Problem* kerneldb_problem(int version) { \
    static const __VA_ARGS__ kProblem{};                              \
    return version == KERNELDB_PROBLEM_VERSION ? &kProblem : nullptr; \
  }
