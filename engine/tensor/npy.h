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

// Reads little-endian floats, integers and bool, in C or Fortran order. Throws an Error
// for any other file.
NpyArray ReadNpy(const Path& path);
// Returns the bytes of a file. A tensor of a type that NumPy lacks becomes float32.
std::string EncodeNpy(const HostTensor& tensor);

}  // namespace kerneldb::engine
