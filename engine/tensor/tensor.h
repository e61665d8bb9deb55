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

// The first three are those of `--dtype`, the narrowest first.
enum class DType {
  kFp16,
  kBf16,
  kFp32,
  kFp64,
  kFp8E4M3,
  kFp8E5M2,
  kFp4,
  kBool,
  kUint8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint16,
  kUint32,
  kUint64,
  kInt4,
  kUint4,
};

// Their names, in the same order, as records and the workers' protocol spell them.
inline constexpr std::string_view kDTypeNames[] = {
    "fp16", "bf16",  "fp32",  "fp64",  "fp8_e4m3", "fp8_e5m2", "fp4_e2m1", "bool", "uint8",
    "int8", "int16", "int32", "int64", "uint16",   "uint32",   "uint64",   "int4", "uint4"};

inline std::string_view DTypeName(DType dtype) { return kDTypeNames[static_cast<int>(dtype)]; }
std::optional<DType> ParseDType(std::string_view name);
DType DTypeOf(Element element);
int DTypeBits(DType dtype);
// Of a packed type it is 1, the byte that holds two values.
inline int64_t DTypeBytes(DType dtype) { return (DTypeBits(dtype) + 7) / 8; }
inline bool IsInteger(DType dtype) { return dtype >= DType::kBool; }
std::pair<double, double> RangeOfInteger(DType dtype);  // The lowest and the highest.
// Whether an integer type has that very value. A floating-point type holds any, by rounding it.
bool CanHold(DType dtype, double value);
inline bool OutgrowsDouble(DType dtype) {
  return dtype == DType::kInt64 || dtype == DType::kUint64;
}
inline bool IsPacked(DType dtype) { return DTypeBits(dtype) < 8; }
// Whether it is of floating point, and of 16 bits or more. Only those are fine enough to be probed.
inline bool IsWideFloat(DType dtype) { return dtype <= DType::kFp64; }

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
  // In elements. It is empty if the tensor is dense and row-major, as a packed one always is.
  // Otherwise no two elements overlap, and the gaps between them belong to the tensor's memory.
  Shape strides;
  bool is_constant = false;  // It is an input that changes only between set-ups.
  // An output that is updated in place has an input of the same name, from which it gets its values
  // before each call. Both have this set. The reference reads the input, which no kernel is given.
  bool is_in_place = false;
  // What a measured tolerance gains for an output that is narrower than the arithmetic behind it.
  Tolerance own_rounding = {0, 0, 0, ""};

  int64_t Elements() const {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  }
  // Returns the dense tensor that has the same memory, gaps and all. That of a packed one is bytes.
  TensorSpec Storage() const;
  int64_t Bytes() const;
  // Returns where the element with this flat, row-major index lies in its storage.
  int64_t OffsetOf(int64_t index) const;
  // Calls `use` with the first element and the length of each gap in its storage.
  void ForEachGap(const std::function<void(int64_t, int64_t)>& use) const;
  // Returns the place along each axis of the element with this flat index.
  Shape Unflatten(int64_t index) const;
  // Names the element with this flat index: "out[2, 5]".
  std::string Locate(int64_t index) const;
  // Names the element that has this byte, or says which gap does.
  std::string LocateByte(int64_t offset) const;
};

int64_t CountElements(const auto& tensors) {
  int64_t elements = 0;
  for (const TensorSpec& tensor : tensors) elements += tensor.Elements();
  return elements;
}

// Returns why these strides cannot be a tensor's, or "" if they can.
std::string FaultInStrides(const Shape& shape, const Shape& strides);
Shape DenseStrides(const Shape& shape);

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

// A view of memory that it does not own. Indices are flat and row-major, whatever the strides. Set
// rounds to the nearest value of a floating-point type.
struct HostTensor : TensorSpec {
  std::byte* data = nullptr;
  int64_t offset = 0;  // Of `data` in its arena.

  std::span<std::byte> bytes() const { return {data, static_cast<size_t>(Bytes())}; }
  HostTensor Storage() const { return {TensorSpec::Storage(), data, offset}; }
  // Returns the last 16 bits of an element of a 64-bit integer type, which Get may lose.
  int32_t LastBits(int64_t index) const;
  double Get(int64_t index) const;
  void Set(int64_t index, double value) const;
  // These do the same for the elements from `first` on, many times as quickly.
  void Read(int64_t first, std::span<double> values) const;
  void Write(int64_t first, std::span<const double> values) const;
};

// The two have one shape. Gaps are left alone. Values of one type are copied bit for bit. So are
// those between int64 and uint64, which a double could not carry; the caller checks that they fit.
void CopyValues(const HostTensor& from, const HostTensor& to);

}  // namespace kerneldb::engine
