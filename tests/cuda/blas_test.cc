// Our row-major wrapper gives a column-major cuBLAS the right arguments.
#include <cublas_v2.h>
#include <gtest/gtest.h>

#include <random>

#include "planted.h"
#include "tests/cuda/emulator/emulator.h"

namespace kerneldb::emulator {
namespace {

// Pins the stand-in to cuBLAS's conventions, with no wrapper in between:
// 2 × [1 3 5; 2 4 6] · [7 8 9; 10 11 12]ᵀ − [1 3; 2 4], where the last has a leading dimension
// of 3.
TEST(Cublas, IsColumnMajor) {
  Reset();
  std::vector<float> values = {1, 2, 3, 4, 5, 6, 7, 10, 8, 11, 9, 12, 1, 2, 99, 3, 4};
  const size_t bytes = values.size() * sizeof(float);
  void* memory = nullptr;
  cublasHandle_t handle = nullptr;
  cudaMalloc(&memory, bytes);
  cudaMemcpy(memory, values.data(), bytes, cudaMemcpyHostToDevice);
  cublasCreate(&handle);
  auto* a = static_cast<float*>(memory);
  const float alpha = 2, beta = -1;
  const auto multiply = [&](int lda) {
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, 2, 2, 3, &alpha, a, lda, a + 6, 2, &beta,
                       a + 12, 3);
  };
  EXPECT_EQ(multiply(1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(multiply(2), CUBLAS_STATUS_SUCCESS);
  cudaMemcpy(values.data(), memory, bytes, cudaMemcpyDeviceToHost);
  EXPECT_EQ(std::vector(values.begin() + 12, values.end()),
            (std::vector<float>{151, 198, 99, 203, 268}));
  cublasDestroy(handle);
}

// Small whole numbers, so that every order of summation is exact.
struct RowMajor {
  RowMajor(const planted::ProductCase& product, int64_t height, int64_t width, std::mt19937& random)
      : rows(height), stride(width + product.padding), values(product.batches * rows * stride) {
    for (float& value : values) value = static_cast<float>(random() % 17) - 8;
  }

  float& At(int64_t batch, int64_t row, int64_t column) {
    return values[(batch * rows + row) * stride + column];
  }

  int64_t rows;
  int64_t stride;
  std::vector<float> values;
};

TEST(Blas, MultipliesRowMajorMatrices) {
  std::mt19937 random(1);
  const auto upto = [&](int most) { return static_cast<int64_t>(random() % most + 1); };
  for (int trial = 0; trial < 90; ++trial) {
    Reset();
    const planted::ProductCase p = {upto(9),        upto(9),        upto(9),
                                    upto(3),        upto(3) - 1,    trial % 3 == 1,
                                    trial % 3 == 2, 0.5F * upto(4), upto(2) - 1.0F};
    RowMajor a(p, p.transpose_a ? p.depth : p.rows, p.transpose_a ? p.rows : p.depth, random);
    RowMajor b(p, p.transpose_b ? p.columns : p.depth, p.transpose_b ? p.depth : p.columns, random);
    RowMajor c(p, p.rows, p.columns, random);
    const std::vector<float> actual = planted::Multiply(p, a.values, b.values, c.values);

    for (int64_t n = 0; n < p.batches * p.rows * p.columns; ++n) {
      const int64_t batch = n / p.columns / p.rows, i = n / p.columns % p.rows, j = n % p.columns;
      float sum = 0;
      for (int64_t k = 0; k < p.depth; ++k) {
        sum += (p.transpose_a ? a.At(batch, k, i) : a.At(batch, i, k)) *
               (p.transpose_b ? b.At(batch, j, k) : b.At(batch, k, j));
      }
      c.At(batch, i, j) = p.scale * sum + p.keep * c.At(batch, i, j);
    }
    ASSERT_EQ(actual, c.values) << "trial " << trial;
  }
}

}  // namespace
}  // namespace kerneldb::emulator
