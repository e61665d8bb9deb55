// Times work on a stream, by the GPU's own clock.
#pragma once

#include <cuda_runtime.h>

namespace kerneldb::worker {

class Stopwatch {
 public:
  explicit Stopwatch(cudaStream_t stream);
  Stopwatch(const Stopwatch&) = delete;
  ~Stopwatch();

  void Start() const;
  void Stop() const;
  // After Stop, makes the stream wait for all that this process has queued on any other. A driver
  // for CUDA before 12.5 cannot do that.
  void AwaitOtherStreams() const;

  // These wait until the stream has got that far.
  double Nanoseconds() const;
  double NanosecondsOfOtherStreams() const;  // After Stop.

 private:
  cudaStream_t stream_;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
  cudaEvent_t all_streams_ = nullptr;
  cudaEvent_t end_ = nullptr;
};

}  // namespace kerneldb::worker
