// `--dtype` and `--tf32`.
#pragma once

#include <memory>

#include "engine/operation/operation.h"

namespace kerneldb::engine {

struct Precision {
  DType dtype = DType::kFp32;  // Of the floating-point tensors.
  bool tf32 = false;

  bool IsReduced() const { return dtype != DType::kFp32 || tf32; }
  // KernelBench's. TF32 has as many digits as fp16.
  double UsualTolerance() const { return IsReduced() ? 1e-2 : 1e-4; }
};

// An operation that was defined in fp32. Its reference then sees the inputs as they were rounded.
std::shared_ptr<const Operation> WithPrecision(std::shared_ptr<const Operation> operation,
                                               const Precision& precision);

}  // namespace kerneldb::engine
