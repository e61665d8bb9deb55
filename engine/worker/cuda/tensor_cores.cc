// Measures the ceilings of the tensor cores. Each generation of them has instructions of its own,
// and only those reach its peak, so this asks cuBLAS.

#include <cublas_v2.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <kerneldb/cuda.h>

#include <algorithm>
#include <cmath>

#include "engine/worker/cuda/gpu.h"

namespace kerneldb::worker {
namespace {

// The worker does not link cuBLAS, so that kernels which do not use it can run without it.
void* Cublas() {
  static void* const kLibrary =
      dlopen(fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR).c_str(), RTLD_LAZY | RTLD_LOCAL);
  return kLibrary;
}

template <class... Arguments>
bool CallCublas(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<cublasStatus_t (*)(Arguments...)>(dlsym(Cublas(), name));
  return function != nullptr && function(arguments...) == CUBLAS_STATUS_SUCCESS;
}

}  // namespace

bool HasCublas() { return Cublas() != nullptr; }

// The operands are zeros, which draw the least power and so keep the highest clock.
double TensorCoreFlops(cudaDataType type) {
  cublasHandle_t handle = nullptr;
  if (!HasCublas() || !CallCublas("cublasCreate_v2", &handle)) return 0;
  // This gives each multiprocessor a whole number of the usual tiles.
  const int side = 64 * std::max(gpu::Multiprocessors(), 32);
  const int64_t elements = int64_t{side} * side;
  const gpu::Buffer<float> operand(elements), product(elements);
  gpu::Check(cudaMemsetAsync(operand.data(), 0, elements * sizeof(float), nullptr));

  const float one = 1, zero = 0;
  const cublasComputeType_t sums =
      type == CUDA_R_32F ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  bool has_run = true;
  const double seconds = ShortestSeconds([&] {
    has_run &= CallCublas("cublasGemmEx", handle, CUBLAS_OP_T, CUBLAS_OP_N, side, side, side, &one,
                          operand.data(), type, side, operand.data(), type, side, &zero,
                          product.data(), type, side, sums, CUBLAS_GEMM_DEFAULT);
  });
  CallCublas("cublasDestroy_v2", handle);
  return has_run ? 2 * std::pow(side, 3) / seconds : 0;
}

}  // namespace kerneldb::worker
