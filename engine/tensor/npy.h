// NumPy's .npy files, in which `check` takes stored inputs and gives a kernel's output.
#pragma once

#include <vector>

#include "base/files.h"
#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

struct NpyArray {
  Shape shape;
  std::vector<double> values;  // Row-major.
};

// Reads little-endian float32, float64, int32 and int64, in C or Fortran order. Throws an Error
// for any other file.
NpyArray ReadNpy(const Path& path);
// Returns the bytes of a file. NumPy has no bf16, so such a tensor becomes float32.
std::string EncodeNpy(const HostTensor& tensor);

}  // namespace kerneldb::engine
