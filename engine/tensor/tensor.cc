#include "engine/tensor/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/containers.h"
#include "base/machine.h"

namespace kerneldb::engine {
namespace {

// Its functions reach elements that lie side by side.
struct ElementType {
  Element element;
  int bits;
  void (*read)(const std::byte* data, int64_t first, std::span<double> values);
  void (*write)(std::byte* data, int64_t first, std::span<const double> values);
};

template <class T>
T Narrowed(double value) {
  if constexpr (std::is_integral_v<T>) {
    // The largest of 64 bits is no double, and converting what it rounds to would be undefined.
    using Range = std::numeric_limits<T>;
    if (value >= static_cast<double>(Range::max())) return Range::max();
    return value > Range::min() ? static_cast<T>(value) : Range::min();
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
constexpr ElementType StoredAs(Element element) {
  return {element, kIsPacked<T> ? 4 : 8 * static_cast<int>(sizeof(T)),
          [](const std::byte* data, int64_t first, std::span<double> values) {
            const T* stored = reinterpret_cast<const T*>(data);
            for (int64_t i = 0; i < std::ssize(values); ++i) {
              if constexpr (kIsPacked<T>) {
                values[i] = Unpack(stored, first + i);
              } else {
                values[i] = static_cast<double>(stored[first + i]);
              }
            }
          },
          [](std::byte* data, int64_t first, std::span<const double> values) {
            T* stored = reinterpret_cast<T*>(data);
            for (int64_t i = 0; i < std::ssize(values); ++i) {
              if constexpr (kIsPacked<T>) {
                Pack(stored, first + i, values[i]);
              } else {
                stored[first + i] = Narrowed<T>(values[i]);
              }
            }
          }};
}

// In the order of DType. A bool is read as its byte, so that any but 0 and 1 is wrong.
constexpr std::array kElementTypes = {
    StoredAs<Fp16>(Element::kFp16),       StoredAs<Bf16>(Element::kBf16),
    StoredAs<float>(Element::kFp32),      StoredAs<double>(Element::kFp64),
    StoredAs<Fp8E4M3>(Element::kFp8E4M3), StoredAs<Fp8E5M2>(Element::kFp8E5M2),
    StoredAs<Fp4x2>(Element::kFp4),       StoredAs<uint8_t>(Element::kBool),
    StoredAs<uint8_t>(Element::kUint8),   StoredAs<int8_t>(Element::kInt8),
    StoredAs<int16_t>(Element::kInt16),   StoredAs<int32_t>(Element::kInt32),
    StoredAs<int64_t>(Element::kInt64),   StoredAs<uint16_t>(Element::kUint16),
    StoredAs<uint32_t>(Element::kUint32), StoredAs<uint64_t>(Element::kUint64),
    StoredAs<Int4x2>(Element::kInt4),     StoredAs<Uint4x2>(Element::kUint4)};
static_assert(kElementTypes.size() == std::size(kDTypeNames));

const ElementType& TypeOf(DType dtype) { return kElementTypes[static_cast<int>(dtype)]; }

struct StridedAxis {
  int64_t stride, size;
  size_t number;
};

// Returns the axes that are longer than 1, the one with the largest stride first.
std::vector<StridedAxis> AxesInMemory(const Shape& shape, const Shape& strides) {
  std::vector<StridedAxis> axes;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] > 1) axes.push_back({strides[i], shape[i], i});
  }
  std::ranges::sort(axes, std::greater(), &StridedAxis::stride);
  return axes;
}

// Visits the gaps of the part that has `room` elements from `first` on.
void VisitGaps(std::span<const StridedAxis> axes, int64_t first, int64_t room,
               const std::function<void(int64_t, int64_t)>& use) {
  const auto [stride, size, number] = axes.empty() ? StridedAxis{1, 1} : axes.front();
  for (int64_t i = 0; i < size && stride > 1; ++i) {
    VisitGaps(axes.subspan(1), first + i * stride, stride, use);
  }
  if (room > size * stride) use(first + size * stride, room - size * stride);
}

// Returns how many of the `most` elements from `index` on lie side by side.
int64_t RunFrom(const TensorSpec& tensor, int64_t index, int64_t most) {
  if (tensor.strides.empty()) return most;
  const int64_t row = tensor.strides.back() == 1 ? tensor.shape.back() : 1;
  return std::min(most, row - index % row);
}

}  // namespace

std::optional<DType> ParseDType(std::string_view name) {
  return EnumNamed<DType>(kDTypeNames, name);
}

DType DTypeOf(Element element) {
  const auto* found = std::ranges::find(kElementTypes, element, &ElementType::element);
  return found == kElementTypes.end() ? DType::kFp32
                                      : static_cast<DType>(found - kElementTypes.begin());
}

int DTypeBits(DType dtype) { return TypeOf(dtype).bits; }

std::pair<double, double> RangeOfInteger(DType dtype) {
  const double count = dtype == DType::kBool ? 2 : std::ldexp(1, DTypeBits(dtype));
  const double lowest = DTypeName(dtype).starts_with("int") ? -count / 2 : 0;
  return {lowest, lowest + count - 1};
}

bool CanHold(DType dtype, double value) {
  if (!IsInteger(dtype)) return true;
  const auto [lowest, highest] = RangeOfInteger(dtype);
  return value == std::trunc(value) && value >= lowest && value <= highest;
}

std::string FormatShape(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Shape DenseStrides(const Shape& shape) {
  Shape strides(shape.size());
  uint64_t stride = 1;  // Sizes that cannot fit in memory are refused later.
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides[axis] = stride;
  return strides;
}

std::string FaultInStrides(const Shape& shape, const Shape& strides) {
  if (strides.size() != shape.size()) return "it needs one stride for each axis";
  if (std::ranges::min(strides) < 1) return "each stride must be at least 1";
  std::vector<StridedAxis> axes = AxesInMemory(shape, strides);
  std::ranges::reverse(axes);
  double extent = 1;
  for (const auto [stride, size, number] : axes) {
    if (stride < extent) return "its elements would overlap or interleave";
    extent = 1.0 * stride * size;
  }
  return extent < 0x1p56 ? "" : "no memory is so large";
}

TensorSpec TensorSpec::Storage() const {
  TensorSpec storage{name, shape, dtype};
  if (IsPacked(dtype)) {
    storage.shape.back() /= 2;
    storage.dtype = DType::kUint8;
  } else if (!strides.empty()) {
    const std::vector<StridedAxis> axes = AxesInMemory(shape, strides);
    if (!axes.empty()) storage.shape = {axes.front().size, axes.front().stride};
  }
  return storage;
}

int64_t TensorSpec::Bytes() const {
  return strides.empty() ? Elements() * DTypeBits(dtype) / 8 : Storage().Bytes();
}

int64_t TensorSpec::OffsetOf(int64_t index) const {
  if (strides.empty()) return index;
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    offset += index % shape[axis] * strides[axis];
  }
  return offset;
}

void TensorSpec::ForEachGap(const std::function<void(int64_t, int64_t)>& use) const {
  if (!strides.empty()) VisitGaps(AxesInMemory(shape, strides), 0, Storage().Elements(), use);
}

Shape TensorSpec::Unflatten(int64_t index) const {
  Shape place(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    place[axis] = index % shape[axis];
  }
  return place;
}

std::string TensorSpec::Locate(int64_t index) const {
  return shape.empty() ? name : name + FormatShape(Unflatten(index));
}

std::string TensorSpec::LocateByte(int64_t offset) const {
  int64_t rest = offset * 8 / DTypeBits(dtype);
  if (strides.empty()) return Locate(rest);
  Shape place(shape.size());
  for (const auto [stride, size, number] : AxesInMemory(shape, strides)) {
    place[number] = std::min(rest / stride, size - 1);
    rest -= place[number] * stride;
  }
  return (rest == 0 ? "" : "in the gap after ") + name + FormatShape(place);
}

int32_t HostTensor::LastBits(int64_t index) const {
  return reinterpret_cast<const uint64_t*>(data)[OffsetOf(index)] & 0xffff;
}

double HostTensor::Get(int64_t index) const {
  double value;
  TypeOf(dtype).read(data, OffsetOf(index), {&value, 1});
  return value;
}

void HostTensor::Set(int64_t index, double value) const { Write(index, {&value, 1}); }

void HostTensor::Read(int64_t first, std::span<double> values) const {
  for (int64_t run = 0; !values.empty(); first += run, values = values.subspan(run)) {
    run = RunFrom(*this, first, values.size());
    TypeOf(dtype).read(data, OffsetOf(first), values.first(run));
  }
}

void HostTensor::Write(int64_t first, std::span<const double> values) const {
  for (int64_t run = 0; !values.empty(); first += run, values = values.subspan(run)) {
    run = RunFrom(*this, first, values.size());
    TypeOf(dtype).write(data, OffsetOf(first), values.first(run));
  }
}

void CopyValues(const HostTensor& from, const HostTensor& to) {
  constexpr int64_t kPiece = 1 << 17;
  const int64_t bits = DTypeBits(from.dtype);
  const bool as_bits =
      from.dtype == to.dtype || (OutgrowsDouble(from.dtype) && OutgrowsDouble(to.dtype));
  ParallelForPieces(from.Elements(), kPiece, [&](int64_t begin, int64_t end) {
    std::array<double, 1024> block;
    for (int64_t at = begin, run = 0; at < end; at += run) {
      if (as_bits) {
        run = RunFrom(from, at, RunFrom(to, at, end - at));
        std::memcpy(to.data + to.OffsetOf(at) * bits / 8, from.data + from.OffsetOf(at) * bits / 8,
                    run * bits / 8);
      } else {
        run = std::min(std::ssize(block), end - at);
        from.Read(at, std::span(block).first(run));
        to.Write(at, std::span(block).first(run));
      }
    }
  });
}

}  // namespace kerneldb::engine
