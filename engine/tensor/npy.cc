// A file is "\x93NUMPY", a major and a minor version, the header's length (2 bytes in version 1,
// then 4), a header such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }, and data.
#include "engine/tensor/npy.h"

#include <fmt/format.h>

#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace kerneldb::engine {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

constexpr size_t kMostNpyBytes = size_t{4} << 30;

struct NpyType {
  std::string_view descr;
  DType dtype;
};

constexpr NpyType kNpyTypes[] = {
    {"<f2", DType::kFp16},   {"<f4", DType::kFp32},   {"<f8", DType::kFp64},
    {"|b1", DType::kBool},   {"|i1", DType::kInt8},   {"<i2", DType::kInt16},
    {"<i4", DType::kInt32},  {"<i8", DType::kInt64},  {"|u1", DType::kUint8},
    {"<u2", DType::kUint16}, {"<u4", DType::kUint32}, {"<u8", DType::kUint64}};

// What follows 'key' in the header, between the next `open` and `close`.
std::string_view HeaderValue(const Path& path, std::string_view header, std::string_view key,
                             char open, std::string_view close) {
  const size_t at = header.find(fmt::format("'{}'", key));
  const size_t begin = at == header.npos ? at : header.find(open, at + key.size() + 2);
  const size_t end = begin == header.npos ? begin : header.find_first_of(close, begin + 1);
  if (end == header.npos) {
    throw Error("{}: its header has no '{}'; write it with numpy.save", path.string(), key);
  }
  return Trim(header.substr(begin + 1, end - begin - 1));
}

DType FindNpyType(const Path& path, std::string_view descr) {
  for (const NpyType& type : kNpyTypes) {
    if (type.descr == descr) return type.dtype;
    // A single byte has no order, so NumPy also takes "<i1" for "|i1".
    if (descr == fmt::format("<{}", type.descr.substr(1))) return type.dtype;
  }
  throw Error("{}: its type is '{}'; save it as little-endian float32, float64, int32 or int64",
              path.string(), descr);
}

Shape FortranStrides(const Shape& shape) {
  const Shape reversed = DenseStrides({shape.rbegin(), shape.rend()});
  return {reversed.rbegin(), reversed.rend()};
}

}  // namespace

NpyArray ReadNpy(const Path& path) {
  const std::string file = ReadFile(path, kMostNpyBytes);
  if (!file.starts_with(kNpyMagic) || file.size() < 12) {
    throw Error("{}: this is not a .npy file; write it with numpy.save", path.string());
  }
  const size_t header_at = file[6] == 1 ? 10 : 12;
  size_t header_size = 0;
  std::memcpy(&header_size, &file[8], header_at - 8);
  const std::string_view header = std::string_view(file).substr(header_at, header_size);
  const std::string_view data = std::string_view(file).substr(header_at + header.size());

  const DType dtype = FindNpyType(path, HeaderValue(path, header, "descr", '\'', "'"));
  const bool fortran = HeaderValue(path, header, "fortran_order", ':', ",}") == "True";
  Shape shape;
  double needed = DTypeBytes(dtype);
  for (const std::string& size : Split(HeaderValue(path, header, "shape", '(', ")"), ',')) {
    if (Trim(size).empty()) continue;
    shape.push_back(ParseInteger(Trim(size)).value_or(0));
    if (shape.back() < 1) {
      throw Error("{}: its shape has the size '{}', and each must be 1 or more", path.string(),
                  Shorten(ValidUtf8(Trim(size)), 20));
    }
    needed *= shape.back();
  }
  if (needed != data.size()) {
    throw Error("{}: shape {} needs {} bytes, but it has {}; save it again", path.string(),
                FormatShape(shape), needed, data.size());
  }
  return {{"", shape, dtype, fortran ? FortranStrides(shape) : Shape()}, as_bytes(std::span(data))};
}

std::string EncodeNpy(const HostTensor& tensor) {
  const NpyType* type = std::ranges::find(kNpyTypes, tensor.dtype, &NpyType::dtype);
  const bool numpy_has_type = type != std::end(kNpyTypes);
  if (!numpy_has_type || !tensor.strides.empty()) {
    HostTensor dense{{tensor.name, tensor.shape, numpy_has_type ? tensor.dtype : DType::kFp32}};
    std::vector<std::byte> bytes(dense.Bytes());
    dense.data = bytes.data();
    CopyValues(tensor, dense);
    return EncodeNpy(dense);
  }
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type->descr,
                  fmt::join(tensor.shape, ", "), tensor.shape.empty() ? "" : ",");
  header.append(63 - (10 + header.size()) % 64, ' ').push_back('\n');
  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file.append(header).append(reinterpret_cast<const char*>(tensor.data), tensor.Bytes());
  return file;
}

}  // namespace kerneldb::engine
