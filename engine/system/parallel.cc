#include "engine/system/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "engine/system/cpus.h"
#include "engine/system/interrupt.h"
#include "engine/system/limits.h"

namespace kerneldb::engine {

int ParallelWidth() {
  static const int kCores = CurrentLimits().cores;
  return kCores;
}

void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) {
  std::atomic<int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr first;
  const auto work = [&] {
    try {
      for (int64_t i = next++; i < count && !failed; i = next++) {
        ThrowIfInterrupted();
        task(i);
      }
    } catch (...) {
      if (!failed.exchange(true)) first = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (int i = 1; i < std::min<int64_t>(count, ParallelWidth()); ++i) helpers.emplace_back(work);
    work();
  }
  if (first) std::rethrow_exception(first);
}

void OnEachCpu(std::span<const int> cpus, const std::function<void(int)>& task) {
  std::vector<std::jthread> threads;
  threads.reserve(cpus.size());
  for (size_t i = 0; i < cpus.size(); ++i) {
    threads.emplace_back([&, i] {
      ConfineTo(cpus.subspan(i, 1));
      task(i);
    });
  }
}

}  // namespace kerneldb::engine
