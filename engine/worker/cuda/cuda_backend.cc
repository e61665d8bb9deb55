// Times a native kernel on the GPU, by the steps that timer.h describes.

#include <optional>

#include "engine/worker/cuda/gpu.h"
#include "engine/worker/cuda/timer.h"

namespace kerneldb::worker {
namespace {

// Lasts as long as the process.
class CudaBackend : public Backend {
 public:
  // Work on the default stream waits for this one, and this one for it, so kernels may use either.
  explicit CudaBackend(int device) : device_(device) { gpu::Check(cudaStreamCreate(&stream_)); }

  Placement Attach(const Block& inputs, const Block& outputs) override {
    const Timer& timer = timer_.emplace(device_, stream_, inputs, outputs);
    return {timer.inputs(), timer.outputs(), {kDLCUDA, device_}, stream_};
  }

  void Detach() override { timer_.reset(); }
  void Await() override { gpu::Check(cudaDeviceSynchronize()); }
  void BeginPlainCall(bool is_profiled) override { timer_->BeginPlainCall(is_profiled); }

  void EndPlainCall() override {
    gpu::Check(cudaGetLastError());
    timer_->EndPlainCall();
  }

  Timed Time(const KerneldbKernel& kernel, KerneldbCall& call, const Sampling& how) override {
    timer_->Hold(how.gated);
    timer_->Start(how.cold);
    for (int i = 0; i < how.count; ++i) {
      if (const int32_t status = kernel.run(&call); status != KERNELDB_OK) return {status};
    }
    gpu::Check(cudaGetLastError());  // A launch that the kernel did not check.
    timer_->Stop();
    timer_->Release();
    return timer_->Finish();
  }

 private:
  const int device_;
  cudaStream_t stream_ = nullptr;
  std::optional<Timer> timer_;
};

}  // namespace

std::unique_ptr<Backend> MakeCudaBackend(int device) {
  return std::make_unique<CudaBackend>(device);
}

}  // namespace kerneldb::worker
