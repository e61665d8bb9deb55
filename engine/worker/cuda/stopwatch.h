// Times work on a stream, by the GPU's own clock.
#pragma once

#include <kerneldb/cuda.h>

namespace kerneldb::worker {

class Stopwatch {
 public:
  explicit Stopwatch(cudaStream_t stream) : stream_(stream) {
    gpu::Check(cudaEventCreate(&start_));
    gpu::Check(cudaEventCreate(&stop_));
  }
  Stopwatch(const Stopwatch&) = delete;
  ~Stopwatch() {
    cudaEventDestroy(start_);
    cudaEventDestroy(stop_);
  }

  void Start() const { gpu::Check(cudaEventRecord(start_, stream_)); }
  void Stop() const { gpu::Check(cudaEventRecord(stop_, stream_)); }

  // Waits until the stream has reached Stop.
  double Nanoseconds() const {
    float milliseconds = 0;
    gpu::Check(cudaEventSynchronize(stop_));
    gpu::Check(cudaEventElapsedTime(&milliseconds, start_, stop_));
    return milliseconds * 1e6;
  }

 private:
  cudaStream_t stream_;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

}  // namespace kerneldb::worker
