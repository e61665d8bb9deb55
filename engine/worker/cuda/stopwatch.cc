#include "engine/worker/cuda/stopwatch.h"

#include <dlfcn.h>
#include <kerneldb/cuda.h>

namespace kerneldb::worker {
namespace {

// The runtime has no such call, so it is the driver's. Returns whether that has it.
bool RecordAllStreams(cudaEvent_t event) {
  static void* const kDriver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  static const auto kCurrent = reinterpret_cast<int (*)(void**)>(dlsym(kDriver, "cuCtxGetCurrent"));
  static const auto kRecord =
      reinterpret_cast<int (*)(void*, cudaEvent_t)>(dlsym(kDriver, "cuCtxRecordEvent"));
  void* context = nullptr;
  return kRecord != nullptr && kCurrent(&context) == 0 && kRecord(context, event) == 0;
}

double NanosecondsBetween(cudaEvent_t first, cudaEvent_t second) {
  float milliseconds = 0;
  gpu::Check(cudaEventSynchronize(second));
  gpu::Check(cudaEventElapsedTime(&milliseconds, first, second));
  return milliseconds * 1e6;
}

}  // namespace

Stopwatch::Stopwatch(cudaStream_t stream) : stream_(stream) {
  for (cudaEvent_t* event : {&start_, &stop_, &end_}) gpu::Check(cudaEventCreate(event));
  gpu::Check(cudaEventCreateWithFlags(&all_streams_, cudaEventDisableTiming));
}

Stopwatch::~Stopwatch() {
  for (cudaEvent_t event : {start_, stop_, all_streams_, end_}) cudaEventDestroy(event);
}

void Stopwatch::Start() const { gpu::Check(cudaEventRecord(start_, stream_)); }

void Stopwatch::Stop() const { gpu::Check(cudaEventRecord(stop_, stream_)); }

void Stopwatch::AwaitOtherStreams() const {
  if (RecordAllStreams(all_streams_)) gpu::Check(cudaStreamWaitEvent(stream_, all_streams_));
  gpu::Check(cudaEventRecord(end_, stream_));
}

double Stopwatch::Nanoseconds() const { return NanosecondsBetween(start_, stop_); }

double Stopwatch::NanosecondsOfOtherStreams() const { return NanosecondsBetween(stop_, end_); }

}  // namespace kerneldb::worker
