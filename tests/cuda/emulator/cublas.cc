// cuBLAS as its manual defines it: a plain column-major product, after checking the arguments.

#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "emulator.h"
#include "state.h"
#include "streams.h"

struct cublasContext {  // NOLINT(readability-identifier-naming): the library's handle.
  cudaStream_t stream = nullptr;
  bool allows_tf32 = false;
};

namespace kerneldb::emulator {
namespace {

// op(M) for each of a batch of column-major matrices M.
struct Operand {
  const float* data;
  cublasOperation_t operation;
  int64_t rows;
  int64_t columns;
  int64_t leading;
  int64_t stride;

  int64_t Index(int64_t batch, int64_t row, int64_t column) const {
    return batch * stride +
           (operation == CUBLAS_OP_N ? row + column * leading : column + row * leading);
  }

  bool HasValidLeading() const {
    return leading >= std::max<int64_t>(1, operation == CUBLAS_OP_N ? rows : columns);
  }

  bool Touch(int64_t batches) const {
    const size_t bytes = (Index(batches - 1, rows - 1, columns - 1) + 1) * sizeof(float);
    Allocation* allocation = FindAllocation(data, bytes);
    if (allocation != nullptr) allocation->Touch(data, bytes);
    return allocation != nullptr;
  }
};

// The manual does not say how it rounds, so this takes the worse way.
float AsTf32(float value) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & ~0x1fffU);
}

void Multiply(float alpha, const Operand& a, const Operand& b, float beta, const Operand& c,
              int64_t batches, bool in_tf32) {
  if (!a.Touch(batches) || !b.Touch(batches) || !c.Touch(batches)) {
    return Fault(cudaErrorIllegalAddress, "a cuBLAS operand is out of bounds, or in host memory");
  }
  if (CurrentSettings().coverage == Coverage::kCorners) return;
  for (int64_t batch = 0; batch < batches; ++batch) {
    for (int64_t column = 0; column < c.columns; ++column) {
      for (int64_t row = 0; row < c.rows; ++row) {
        float sum = 0;
        for (int64_t k = 0; k < a.columns; ++k) {
          const float left = a.data[a.Index(batch, row, k)];
          const float right = b.data[b.Index(batch, k, column)];
          sum += in_tf32 ? AsTf32(left) * AsTf32(right) : left * right;
        }
        auto& out = const_cast<float&>(c.data[c.Index(batch, row, column)]);
        out = alpha * sum + (beta == 0 ? 0 : beta * out);
      }
    }
  }
  device.accesses += batches * c.rows * c.columns;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->allows_tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  return handle->allows_tf32 || mode == CUBLAS_DEFAULT_MATH ? CUBLAS_STATUS_SUCCESS
                                                            : CUBLAS_STATUS_NOT_SUPPORTED;
}

// Only the probe of the ceilings calls this, so it takes time and computes nothing. TF32 is given
// 40,000 operations in the time of an access, and fp16 twice as many.
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t, cublasOperation_t, int m,
                            int n, int k, const void*, const void*, cudaDataType type, int,
                            const void*, cudaDataType, int, const void*, void*, cudaDataType, int,
                            cublasComputeType_t, cublasGemmAlgo_t) {
  Submit(handle->stream,
         [=] { device.accesses += 2.0 * m * n * k / (type == CUDA_R_32F ? 4e4 : 8e4); });
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an unsupported value or parameter was passed"
                                               : "the operation failed";
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa,
                                         cublasOperation_t transb, int m, int n, int k,
                                         const float* alpha, const float* a, int lda,
                                         long long stride_a, const float* b, int ldb,
                                         long long stride_b, const float* beta, float* c, int ldc,
                                         long long stride_c, int batches) {
  const Operand left{a, transa, m, k, lda, stride_a};
  const Operand right{b, transb, k, n, ldb, stride_b};
  const Operand product{c, CUBLAS_OP_N, m, n, ldc, stride_c};
  if (std::min({m, n, k, batches}) < 1 || !left.HasValidLeading() || !right.HasValidLeading() ||
      !product.HasValidLeading() || (batches > 1 && stride_c == 0)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const cudaError_t error =
      Submit(handle->stream, [=, scale = *alpha, keep = *beta, context = *handle] {
        Multiply(scale, left, right, keep, product, batches, context.allows_tf32);
      });
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa,
                           cublasOperation_t transb, int m, int n, int k, const float* alpha,
                           const float* a, int lda, const float* b, int ldb, const float* beta,
                           float* c, int ldc) {
  return cublasSgemmStridedBatched(handle, transa, transb, m, n, k, alpha, a, lda, 0, b, ldb, 0,
                                   beta, c, ldc, 0, 1);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace kerneldb::emulator
