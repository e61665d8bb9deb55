// Defines an operation: its sizes, tensors, right answer and cost. The built-in operations and
// `--problem FILE.cc` are both a class derived from Problem, and KERNELDB_PROBLEM(ThatClass).
#pragma once

#include <kerneldb/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#define KERNELDB_PROBLEM_VERSION 2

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

enum class Element {
  kFloat,  // It is fp32 unless `--dtype` says otherwise. The reference always reads it as float.
  kInt32,
  kInt64,
  kFp64,
  kFp32,
  kFp16,
  kBf16,
  kFp8E4M3,
  kFp8E5M2,
  kInt8,
  kInt16,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kBool,
  // These lie two to a byte, so the last size of their shape is even.
  kFp4,
  kInt4,
  kUint4,
};

// Calls `use` with a null pointer to the C++ type that holds the element.
template <class Use>
auto WithTypeOf(Element element, Use use) {
  // clang-format off
  switch (element) {
    case Element::kInt32: return use(static_cast<int32_t*>(nullptr));
    case Element::kInt64: return use(static_cast<int64_t*>(nullptr));
    case Element::kFp64: return use(static_cast<double*>(nullptr));
    case Element::kFp16: return use(static_cast<Fp16*>(nullptr));
    case Element::kBf16: return use(static_cast<Bf16*>(nullptr));
    case Element::kFp8E4M3: return use(static_cast<Fp8E4M3*>(nullptr));
    case Element::kFp8E5M2: return use(static_cast<Fp8E5M2*>(nullptr));
    case Element::kInt8: return use(static_cast<int8_t*>(nullptr));
    case Element::kInt16: return use(static_cast<int16_t*>(nullptr));
    case Element::kUint8: return use(static_cast<uint8_t*>(nullptr));
    case Element::kUint16: return use(static_cast<uint16_t*>(nullptr));
    case Element::kUint32: return use(static_cast<uint32_t*>(nullptr));
    case Element::kUint64: return use(static_cast<uint64_t*>(nullptr));
    case Element::kBool: return use(static_cast<bool*>(nullptr));
    case Element::kFp4: return use(static_cast<Fp4x2*>(nullptr));
    case Element::kInt4: return use(static_cast<Int4x2*>(nullptr));
    case Element::kUint4: return use(static_cast<Uint4x2*>(nullptr));
    default: return use(static_cast<float*>(nullptr));
  }
  // clang-format on
}

template <class T>
bool IsHeldAs(Element element) {
  return WithTypeOf(element, [](auto* held) { return std::is_same_v<decltype(held), T*>; });
}

// The values that the kernel was given. They are dense and row-major here, whatever their strides.
struct Inputs {
  struct Entry {
    const void* data;
    Element element;
  };
  std::map<std::string, Entry> tensors;

  // As<Bf16>("x"), As<Int4x2>("weights")
  template <class T>
  const T* As(const std::string& name) const {
    const auto found = tensors.find(name);
    if (found == tensors.end() || !IsHeldAs<T>(found->second.element)) {
      throw std::out_of_range("there is no input '" + name + "' of that type");
    }
    return static_cast<const T*>(found->second.data);
  }

  const float* operator[](const std::string& name) const { return As<float>(name); }
  const int32_t* Int32(const std::string& name) const { return As<int32_t>(name); }
  const int64_t* Int64(const std::string& name) const { return As<int64_t>(name); }
  const void* Find(const std::string& name, Element element) const {
    return WithTypeOf(element, [&](auto* held) -> const void* {
      return As<std::remove_pointer_t<decltype(held)>>(name);
    });
  }
};

// An input whose values have a structure, such as sorted indices or a page table, as it is filled.
struct Filling {
  // Its values, dense and row-major. They have been drawn from its distribution already.
  template <class T = float>
  T* As() const {
    if (!IsHeldAs<T>(element)) throw std::out_of_range("an input is filled as another type");
    return static_cast<T*>(data);
  }

  void* data;
  Element element;
  int64_t size;            // In elements.
  bool is_check;           // They were drawn from the `check` distribution.
  std::mt19937_64 random;  // Take all chance from here, so that a seed can replay a failure.
  // The inputs before it that have a `fill` too. A constant input sees only constant ones.
  Inputs earlier;
};

struct InputSpec {
  std::string name;
  Shape shape;
  Distribution timed = Uniform();
  Distribution check = Normal();  // Chosen to expose mistakes.
  Element element = Element::kFloat;
  // In elements, one for each axis: {ld, 1}. Without them it is dense and row-major.
  Shape strides = {};
  // Its values stay from one set-up to the next, so a kernel may pack them there, untimed.
  bool constant = false;
  std::function<void(Filling&)> fill = nullptr;
};

struct OutputSpec {
  std::string name;
  Shape shape;
  Element element = Element::kFloat;
  Shape strides = {};
  // It starts out with the values of the input of the same name, shape, type and strides.
  bool in_place = false;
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

// The right values of some elements of the outputs.
struct Expected {
  struct Value {
    int64_t index;  // Flat, row-major.
    double value;
    std::optional<double> scale;  // The S of Tolerance.
    int output;                   // Its place in OutputSpecs().
    int32_t last_bits = -1;       // The last 16 of an integer, which a double may have lost.
  };
  std::vector<Value> values;

  void Set(int64_t index, double value, std::optional<double> scale = {}, int output = 0) {
    values.push_back({index, value, scale, output});
  }
  // For an integer of more than 53 bits.
  template <class Integer>
  void SetInteger(int64_t index, Integer value, int output = 0) {
    values.push_back(
        {index, static_cast<double>(value), {}, output, static_cast<int32_t>(value & 0xffff)});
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
