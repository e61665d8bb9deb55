#include "engine/tensor/tensor.h"

#include <fmt/format.h>

#include <functional>
#include <numeric>

namespace kerneldb::engine {

std::string_view DTypeName(DType dtype) {
  constexpr std::string_view kNames[] = {"fp32", "int32", "int64"};
  return kNames[static_cast<int>(dtype)];
}

int64_t DTypeBytes(DType dtype) { return dtype == DType::kInt64 ? 8 : 4; }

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

double HostTensor::Get(int64_t index) const {
  switch (dtype) {
    case DType::kFp32:
      return reinterpret_cast<const float*>(data)[index];
    case DType::kInt32:
      return reinterpret_cast<const int32_t*>(data)[index];
    case DType::kInt64:
      return reinterpret_cast<const int64_t*>(data)[index];
  }
  __builtin_unreachable();
}

void HostTensor::Set(int64_t index, double value) const {
  switch (dtype) {
    case DType::kFp32:
      reinterpret_cast<float*>(data)[index] = value;
      break;
    case DType::kInt32:
      reinterpret_cast<int32_t*>(data)[index] = value;
      break;
    case DType::kInt64:
      reinterpret_cast<int64_t*>(data)[index] = value;
      break;
  }
}

}  // namespace kerneldb::engine
