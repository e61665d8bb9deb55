// Tensors' types and shapes, and views of their values.
//
// The runner reads and writes an element of any type as a double, so that filling and comparing are
// written once. Only loops over whole tensors need know the type.
#pragma once

#include <kerneldb/problem.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kerneldb::engine {

enum class DType { kFp16, kBf16, kFp32, kFp64, kBool, kUint8, kInt8, kInt16, kInt32, kInt64 };

// Their names, in the same order, as records and the workers' protocol spell them.
inline constexpr std::string_view kDTypeNames[] = {"fp16",  "bf16", "fp32",  "fp64",  "bool",
                                                   "uint8", "int8", "int16", "int32", "int64"};

inline std::string_view DTypeName(DType dtype) { return kDTypeNames[static_cast<int>(dtype)]; }
std::optional<DType> ParseDType(std::string_view name);
int64_t DTypeBytes(DType dtype);
inline bool IsInteger(DType dtype) { return dtype >= DType::kBool; }

// What `--dtype` and `--tf32` ask for.
struct Precision {
  DType dtype = DType::kFp32;  // Of the floating-point tensors.
  bool tf32 = false;

  bool IsReduced() const { return dtype != DType::kFp32 || tf32; }
  // Returns KernelBench's tolerance. TF32 has as many digits as fp16.
  double UsualTolerance() const { return IsReduced() ? 1e-2 : 1e-4; }
};

// Returns "[3, 67]".
std::string FormatShape(const Shape& shape);

struct TensorSpec {
  std::string name;
  Shape shape;
  DType dtype = DType::kFp32;

  int64_t Elements() const {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  }
  int64_t Bytes() const { return Elements() * DTypeBytes(dtype); }
  // Returns the place along each axis of the element with this flat index.
  Shape Unflatten(int64_t index) const;
  // Names the element with this flat index: "out[2, 5]".
  std::string Locate(int64_t index) const;
};

// How large some values are.
struct Magnitude {
  void Add(double value) {
    largest = std::max(largest, std::abs(value));
    if (std::isinf(value)) return;
    squares += value * value;
    ++count;
  }
  void Add(const Magnitude& other) {
    *this = {squares + other.squares, count + other.count, std::max(largest, other.largest)};
  }
  double Rms() const { return std::sqrt(squares / std::max<int64_t>(count, 1)); }

  double squares = 0;  // This and the count are of the finite values.
  int64_t count = 0;
  double largest = 0;
};

// A dense, row-major view of memory that it does not own. Set rounds to the nearest value of the
// type.
struct HostTensor : TensorSpec {
  std::byte* data = nullptr;
  int64_t offset = 0;  // Of `data` in its arena.

  std::span<std::byte> bytes() const { return {data, static_cast<size_t>(Bytes())}; }
  double Get(int64_t index) const;
  void Set(int64_t index, double value) const;
  // These do the same for the elements from `first` on, many times as quickly.
  void Read(int64_t first, std::span<double> values) const;
  void Write(int64_t first, std::span<const double> values) const;
};

}  // namespace kerneldb::engine
