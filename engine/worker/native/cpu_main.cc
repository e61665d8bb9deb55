// The worker for kernels that run on the CPU.
#include <dlfcn.h>

#include "base/time.h"
#include "engine/worker/native/backend.h"

namespace kerneldb::worker {
namespace {

// The flush is meant for data. Fetching the kernel's entry code and its linkage tables from memory
// would add most of a microsecond, so the start of its library is brought back.
void PrefetchEntry(const KerneldbKernel& kernel) {
  constexpr int kBytes = 32 * 1024;
  Dl_info library;
  if (dladdr(reinterpret_cast<void*>(kernel.run), &library) == 0) return;
  for (int i = 0; i < kBytes; i += 64) {
    __builtin_prefetch(static_cast<char*>(library.dli_fbase) + i);
  }
  __builtin_prefetch(reinterpret_cast<void*>(kernel.run));
}

class CpuBackend : public Backend {
 public:
  // The runner has already flushed or warmed the caches.
  Timed Time(const KerneldbKernel& kernel, KerneldbCall& call, const Sampling& how) override {
    PrefetchEntry(kernel);
    const auto run = kernel.run;
    const int count = how.count;
    int32_t status = KERNELDB_OK;
    Nanoseconds();  // The clock's own cache misses are not the kernel's.
    const int64_t start = Nanoseconds();
    for (int i = 0; i < count && status == KERNELDB_OK; ++i) status = run(&call);
    const int64_t stop = Nanoseconds();
    return {.status = status, .nanoseconds = static_cast<double>(stop - start)};
  }
};

}  // namespace
}  // namespace kerneldb::worker

int main(int argc, char** argv) {
  kerneldb::worker::CpuBackend backend;
  return kerneldb::worker::Serve(argc > 1 ? argv[1] : "", backend);
}
