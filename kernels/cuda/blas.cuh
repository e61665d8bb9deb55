// Row-major fp32 matrix products on cuBLAS.
#pragma once

#include <cublas_v2.h>

#include "gpu.cuh"

namespace kerneldb::gpu {

// A row-major matrix, or a batch of them. Strides are in elements.
template <class T>
struct Matrix {
  T* data;
  int64_t row_stride;
  int64_t batch_stride = 0;
};

enum Transpose { kNeither, kTransposeA, kTransposeB };

// c = scale × a · b + keep × c, where c has `rows` × `columns` elements, each a sum of `depth`
// terms. A transposed operand is described as it lies in memory.
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrix<const float> a;
  Matrix<const float> b;
  Matrix<float> c;
  Transpose transpose = kNeither;
  int64_t batches = 1;
  float scale = 1;
  float keep = 0;
};

class Blas {
 public:
  // In the default mode a single-precision product does not use TF32.
  explicit Blas(cublasMath_t mode = CUBLAS_DEFAULT_MATH) {
    cublasHandle_t handle = nullptr;
    CheckStatus(cublasCreate(&handle));
    handle_.reset(handle);
    CheckStatus(cublasSetMathMode(handle, mode));
  }

  // cuBLAS is column-major, and so sees every matrix transposed: ask it for cᵀ = bᵀ · aᵀ.
  void Multiply(cudaStream_t stream, const Product& p) const {
    const cublasOperation_t a = p.transpose == kTransposeA ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasOperation_t b = p.transpose == kTransposeB ? CUBLAS_OP_T : CUBLAS_OP_N;
    CheckStatus(cublasSetStream(handle_.get(), stream));
    if (p.batches == 1) {
      CheckStatus(cublasSgemm(handle_.get(), b, a, ToInt(p.columns), ToInt(p.rows), ToInt(p.depth),
                              &p.scale, p.b.data, ToInt(p.b.row_stride), p.a.data,
                              ToInt(p.a.row_stride), &p.keep, p.c.data, ToInt(p.c.row_stride)));
    } else {
      CheckStatus(cublasSgemmStridedBatched(
          handle_.get(), b, a, ToInt(p.columns), ToInt(p.rows), ToInt(p.depth), &p.scale, p.b.data,
          ToInt(p.b.row_stride), p.b.batch_stride, p.a.data, ToInt(p.a.row_stride),
          p.a.batch_stride, &p.keep, p.c.data, ToInt(p.c.row_stride), p.c.batch_stride,
          ToInt(p.batches)));
    }
  }

  // out[rows, outputs] = x[rows, inputs] · weight[outputs, inputs]ᵀ + keep × out
  void Linear(cudaStream_t stream, int64_t rows, int64_t inputs, int64_t outputs, const float* x,
              const float* weight, float* out, float keep = 0) const {
    Multiply(stream, {.rows = rows,
                      .columns = outputs,
                      .depth = inputs,
                      .a = {x, inputs},
                      .b = {weight, inputs},
                      .c = {out, outputs},
                      .transpose = kTransposeB,
                      .keep = keep});
  }

 private:
  static void CheckStatus(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory();
    if (status != CUBLAS_STATUS_SUCCESS) {
      throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
    }
  }

  struct Destroy {
    void operator()(cublasHandle_t handle) const { cublasDestroy(handle); }
  };
  std::unique_ptr<cublasContext, Destroy> handle_;
};

}  // namespace kerneldb::gpu
