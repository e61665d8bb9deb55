#include "kernels/cpu/parallel.h"

#include <omp.h>

#include <atomic>
#include <exception>

namespace kerneldb::cpu {

// The threads are OpenMP's, which oneDNN uses too: a second pool would compete with it for cores.
void ParallelFor(int threads, int64_t tasks, const std::function<void(int64_t, int)>& body) {
  std::atomic<int64_t> next = 0;
  std::exception_ptr failure;
#pragma omp parallel num_threads(threads) if (tasks > 1)
  try {
    for (int64_t task = next++; task < tasks; task = next++) body(task, omp_get_thread_num());
  } catch (...) {
#pragma omp critical
    failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kerneldb::cpu
