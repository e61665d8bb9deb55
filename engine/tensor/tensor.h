// Tensors' types and shapes, and views of their values.
#pragma once

#include <kerneldb/problem.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kerneldb::engine {

enum class DType { kFp16, kBf16, kFp32, kFp64, kBool, kUint8, kInt8, kInt16, kInt32, kInt64 };

std::string_view DTypeName(DType dtype);  // "fp32", as in records and the worker protocol.
std::optional<DType> ParseDType(std::string_view name);
int64_t DTypeBytes(DType dtype);
inline bool IsInteger(DType dtype) { return dtype >= DType::kBool; }

// "[3, 67]"
std::string FormatShape(const Shape& shape);

struct TensorSpec {
  std::string name;
  Shape shape;
  DType dtype = DType::kFp32;

  int64_t Elements() const;
  int64_t Bytes() const { return Elements() * DTypeBytes(dtype); }
  // The element with this flat index: "out[2, 5]".
  std::string Locate(int64_t index) const;
};

struct HostTensor : TensorSpec {
  std::byte* data = nullptr;
  int64_t offset = 0;  // Of `data` in its arena.

  std::span<std::byte> bytes() const { return {data, static_cast<size_t>(Bytes())}; }
  double Get(int64_t index) const;
  void Set(int64_t index, double value) const;
};

}  // namespace kerneldb::engine
