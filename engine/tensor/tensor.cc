#include "engine/tensor/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

namespace kerneldb::engine {
namespace {

// A 16-bit float that has this many bits after the point: 10 in fp16, 7 in bf16.
template <int Fraction>
struct Half {
  static constexpr int kOne = 1 << Fraction;
  static constexpr int kBias = (1 << (14 - Fraction)) - 1;
  static constexpr int kInfinity = 0x8000 - kOne;

  // To the nearest, ties to even. A carry out of the fraction lands in the exponent.
  explicit Half(double value) {
    const double size = std::abs(value);
    if (std::isfinite(size)) {
      const int exponent = std::max(std::ilogb(size), 1 - kBias);
      const int steps = std::nearbyint(std::ldexp(size, Fraction - exponent));
      bits = std::min((exponent + kBias - 1) * kOne + steps, kInfinity);
    } else {
      bits = std::isnan(size) ? 0x7fff : kInfinity;
    }
    if (std::signbit(value)) bits |= 0x8000;
  }

  explicit operator double() const {
    const int exponent = (bits & 0x7fff) / kOne, fraction = bits % kOne;
    double size =
        std::ldexp(fraction + (exponent > 0 ? kOne : 0), std::max(exponent, 1) - kBias - Fraction);
    if ((bits & kInfinity) == kInfinity) size = fraction == 0 ? INFINITY : NAN;
    return (bits & 0x8000) != 0 ? -size : size;
  }

  uint16_t bits;
};

struct ElementType {
  std::string_view name;
  int64_t bytes;
  double (*get)(const std::byte* data, int64_t index);
  void (*set)(std::byte* data, int64_t index, double value);
};

template <class T>
constexpr ElementType StoredAs(std::string_view name) {
  return {name, sizeof(T),
          [](const std::byte* data, int64_t index) {
            return static_cast<double>(reinterpret_cast<const T*>(data)[index]);
          },
          [](std::byte* data, int64_t index, double value) {
            reinterpret_cast<T*>(data)[index] = static_cast<T>(value);
          }};
}

// In the order of DType.
constexpr std::array kElementTypes = {StoredAs<Half<10>>("fp16"), StoredAs<Half<7>>("bf16"),
                                      StoredAs<float>("fp32"),    StoredAs<double>("fp64"),
                                      StoredAs<uint8_t>("bool"),  StoredAs<uint8_t>("uint8"),
                                      StoredAs<int8_t>("int8"),   StoredAs<int16_t>("int16"),
                                      StoredAs<int32_t>("int32"), StoredAs<int64_t>("int64")};

const ElementType& TypeOf(DType dtype) { return kElementTypes[static_cast<int>(dtype)]; }

}  // namespace

std::string_view DTypeName(DType dtype) { return TypeOf(dtype).name; }

std::optional<DType> ParseDType(std::string_view name) {
  const auto found = std::ranges::find(kElementTypes, name, &ElementType::name);
  if (found == kElementTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kElementTypes.begin());
}

int64_t DTypeBytes(DType dtype) { return TypeOf(dtype).bytes; }

std::string FormatShape(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

int64_t TensorSpec::Elements() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::string TensorSpec::Locate(int64_t index) const {
  Shape place(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    place[axis] = index % shape[axis];
  }
  return name + FormatShape(place);
}

double HostTensor::Get(int64_t index) const { return TypeOf(dtype).get(data, index); }

void HostTensor::Set(int64_t index, double value) const { TypeOf(dtype).set(data, index, value); }

}  // namespace kerneldb::engine
