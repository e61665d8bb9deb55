#include "engine/tensor/tensor.h"

#include <fmt/format.h>

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>

namespace kerneldb::engine {
namespace {

struct ElementType {
  int64_t bytes;
  void (*read)(const std::byte* data, int64_t first, std::span<double> values);
  void (*write)(std::byte* data, int64_t first, std::span<const double> values);
};

template <class T>
constexpr ElementType StoredAs() {
  return {sizeof(T),
          [](const std::byte* data, int64_t first, std::span<double> values) {
            const T* stored = reinterpret_cast<const T*>(data) + first;
            for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(stored[i]);
          },
          [](std::byte* data, int64_t first, std::span<const double> values) {
            T* stored = reinterpret_cast<T*>(data) + first;
            for (size_t i = 0; i < values.size(); ++i) stored[i] = static_cast<T>(values[i]);
          }};
}

// In the order of DType.
constexpr std::array kElementTypes = {
    StoredAs<Eigen::half>(), StoredAs<Eigen::bfloat16>(), StoredAs<float>(),  StoredAs<double>(),
    StoredAs<uint8_t>(),     StoredAs<uint8_t>(),         StoredAs<int8_t>(), StoredAs<int16_t>(),
    StoredAs<int32_t>(),     StoredAs<int64_t>()};
static_assert(kElementTypes.size() == std::size(kDTypeNames));

const ElementType& TypeOf(DType dtype) { return kElementTypes[static_cast<int>(dtype)]; }

}  // namespace

std::optional<DType> ParseDType(std::string_view name) {
  const auto* found = std::ranges::find(kDTypeNames, name);
  if (found == std::end(kDTypeNames)) return std::nullopt;
  return static_cast<DType>(found - kDTypeNames);
}

int64_t DTypeBytes(DType dtype) { return TypeOf(dtype).bytes; }

std::string FormatShape(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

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

double HostTensor::Get(int64_t index) const {
  double value;
  Read(index, {&value, 1});
  return value;
}

void HostTensor::Set(int64_t index, double value) const { Write(index, {&value, 1}); }

void HostTensor::Read(int64_t first, std::span<double> values) const {
  TypeOf(dtype).read(data, first, values);
}

void HostTensor::Write(int64_t first, std::span<const double> values) const {
  TypeOf(dtype).write(data, first, values);
}

}  // namespace kerneldb::engine
