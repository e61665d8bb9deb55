#include "engine/worker/cuda/stopwatch.h"

#include <dlfcn.h>
#include <kerneldb/cuda.h>

namespace kerneldb::worker {
namespace {

// One of the driver's calls that take the context and an event. The runtime has none like them.
class ContextCall {
 public:
  explicit ContextCall(const char* name) : function_(Find<int(void*, cudaEvent_t)>(name)) {}

  // Returns whether the driver has it.
  bool operator()(cudaEvent_t event) const {
    void* context = nullptr;
    return function_ != nullptr && current_(&context) == 0 && function_(context, event) == 0;
  }

 private:
  template <class Function>
  static Function* Find(const char* name) {
    return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL), name));
  }

  int (*function_)(void*, cudaEvent_t);
  int (*current_)(void**) = Find<int(void**)>("cuCtxGetCurrent");
};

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

void Stopwatch::StartAll() const {
  static const ContextCall kMakeAllStreamsWait("cuCtxWaitEvent");
  Start();
  kMakeAllStreamsWait(start_);
}

void Stopwatch::StopAll() const {
  Join();
  Stop();
}

void Stopwatch::Join() const {
  static const ContextCall kRecordAllStreams("cuCtxRecordEvent");
  if (kRecordAllStreams(all_streams_)) gpu::Check(cudaStreamWaitEvent(stream_, all_streams_));
}

void Stopwatch::AwaitOtherStreams() const {
  Join();
  gpu::Check(cudaEventRecord(end_, stream_));
}

double Stopwatch::Nanoseconds() const { return NanosecondsBetween(start_, stop_); }

double Stopwatch::NanosecondsOfOtherStreams() const { return NanosecondsBetween(stop_, end_); }

}  // namespace kerneldb::worker
