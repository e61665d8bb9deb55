// The worker for kernels that run on the CPU.
#include "engine/system/clock.h"
#include "engine/worker/backend.h"

namespace kerneldb::worker {
namespace {

class CpuBackend : public Backend {
 public:
  // The runner has already flushed or warmed the caches.
  Timed Time(const KerneldbKernel& kernel, KerneldbCall& call, int count, bool /*cold*/) override {
    const auto run = kernel.run;
    int32_t status = KERNELDB_OK;
    engine::Nanoseconds();  // The clock's own cache misses are not the kernel's.
    const int64_t start = engine::Nanoseconds();
    for (int i = 0; i < count && status == KERNELDB_OK; ++i) status = run(&call);
    const int64_t stop = engine::Nanoseconds();
    return {.status = status, .nanoseconds = static_cast<double>(stop - start)};
  }
};

}  // namespace
}  // namespace kerneldb::worker

int main(int argc, char** argv) {
  kerneldb::worker::CpuBackend backend;
  return kerneldb::worker::Serve(argc > 1 ? argv[1] : "", backend);
}
