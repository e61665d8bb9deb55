#include "kernels/cpu/onednn.h"

#include <dnnl.h>
#include <omp.h>

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>

#include "kernels/cpu/parallel.h"

namespace kerneldb::cpu {

void Gemm(int threads, int64_t rows, int64_t columns, int64_t depth, Operand a, Operand b, float* c,
          int64_t c_stride, bool accumulate) {
  omp_set_num_threads(threads);
  const dnnl_status_t status =
      dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', rows, columns, depth, 1,
                 a.data, a.stride, b.data, b.stride, accumulate ? 1 : 0, c, c_stride);
  if (status == dnnl_out_of_memory) throw std::bad_alloc();
  if (status != dnnl_success) {
    throw std::runtime_error("dnnl_sgemm failed with status " + std::to_string(status));
  }
}

void Linear(int threads, int64_t rows, int64_t inputs, int64_t outputs, const float* x,
            const float* weight, const float* bias, float* y) {
  ParallelFor(threads, threads, [&](int64_t task, int) {
    const Range part = Share(rows, threads, task);
    for (int64_t row = part.begin; row < part.end(); ++row) {
      std::copy_n(bias, outputs, y + row * outputs);
    }
  });
  Gemm(threads, rows, outputs, inputs, {x, inputs}, {weight, inputs, /*transposed=*/true}, y,
       outputs, /*accumulate=*/true);
}

}  // namespace kerneldb::cpu
