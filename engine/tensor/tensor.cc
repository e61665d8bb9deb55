#include "engine/tensor/tensor.h"

#include <fmt/format.h>

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

namespace kerneldb::engine {
namespace {

struct ElementType {
  int64_t bytes;
  double (*get)(const std::byte* data, int64_t index);
  void (*set)(std::byte* data, int64_t index, double value);
};

template <class T>
constexpr ElementType StoredAs() {
  return {sizeof(T),
          [](const std::byte* data, int64_t index) {
            return static_cast<double>(reinterpret_cast<const T*>(data)[index]);
          },
          [](std::byte* data, int64_t index, double value) {
            reinterpret_cast<T*>(data)[index] = static_cast<T>(value);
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
