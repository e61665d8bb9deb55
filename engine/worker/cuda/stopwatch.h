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
  // The rest concerns the process's other streams. A driver for CUDA before 12.5 cannot order work
  // across all of them, and then the stopwatch knows only its own.
  //
  // These two time the work on all streams.
  void StartAll() const;
  void StopAll() const;
  // After Stop, makes the stream wait for all that has been queued on any other.
  void AwaitOtherStreams() const;

  // These wait until the stream has got that far.
  double Nanoseconds() const;
  double NanosecondsOfOtherStreams() const;  // After Stop.

 private:
  void Join() const;

  cudaStream_t stream_;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
  cudaEvent_t all_streams_ = nullptr;
  cudaEvent_t end_ = nullptr;
};

}  // namespace kerneldb::worker
