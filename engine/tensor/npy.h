// NumPy's .npy files.
#pragma once

#include <vector>

#include "engine/system/files.h"
#include "engine/tensor/tensor.h"

namespace kerneldb::engine {

struct NpyArray {
  Shape shape;
  std::vector<double> values;  // Row-major.
};

// Reads little-endian float32, float64, int32 and int64, in C or Fortran order.
NpyArray ReadNpy(const Path& path);
std::string EncodeNpy(const HostTensor& tensor);

}  // namespace kerneldb::engine
