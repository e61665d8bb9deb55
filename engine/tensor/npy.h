// NumPy's .npy files, in which `check` takes stored inputs and gives a kernel's output.
#pragma once

#include <vector>

#include "base/files.h"
#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

// Owns a file's values. They keep their type, because a double would lose the last bits of a large
// integer. It cannot be copied, since its tensor points into its bytes.
class NpyArray {
 public:
  NpyArray(TensorSpec spec, std::span<const std::byte> bytes)
      : bytes_(bytes.begin(), bytes.end()), tensor_{std::move(spec), bytes_.data()} {}
  NpyArray(NpyArray&&) = default;
  NpyArray& operator=(NpyArray&&) = default;

  const HostTensor& tensor() const { return tensor_; }

 private:
  std::vector<std::byte> bytes_;
  HostTensor tensor_;
};

// Reads little-endian floats, integers and bool, in C or Fortran order. Throws an Error
// for any other file.
NpyArray ReadNpy(const Path& path);
// Returns the bytes of a file. A tensor of a type that NumPy lacks becomes float32.
std::string EncodeNpy(const HostTensor& tensor);

}  // namespace kerneldb::engine
