#include "streams.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "state.h"

namespace kerneldb::emulator {

struct Work {
  std::function<void()> run;  // Empty for a mere point in a stream.
  std::vector<std::shared_ptr<Work>> after;
  double time_us;  // When it was queued; once done, when it ended.
  bool needed = false;
  bool done = false;
};

}  // namespace kerneldb::emulator

// NOLINTBEGIN(readability-identifier-naming): the runtime's handles point to these.
struct CUstream_st {
  bool blocking = true;  // It and the default stream wait for each other.
  std::shared_ptr<kerneldb::emulator::Work> last;
  cudaStreamAttrValue window = {};
};

struct CUevent_st {
  std::shared_ptr<kerneldb::emulator::Work> point;
};
// NOLINTEND(readability-identifier-naming)

namespace kerneldb::emulator {
namespace {

constexpr double kCallMicroseconds = 2;
// A driver's queue is finite too, and makes the host wait when it is full.
constexpr size_t kQueueDepth = 1024;

double host_time_us = 0;
cudaError_t last_error = cudaSuccess;
CUstream_st default_stream;
std::set<cudaStream_t> streams;
std::shared_ptr<Work> awaited_by_all;
std::deque<std::shared_ptr<Work>> queue;

CUstream_st& Resolve(cudaStream_t stream) { return stream == nullptr ? default_stream : *stream; }

void Perform(Work& work) {
  for (const auto& earlier : work.after) work.time_us = std::max(work.time_us, earlier->time_us);
  if (work.run && device.sticky_error == cudaSuccess) {
    device.accesses = 0;
    device.polled_host = false;
    work.run();
    work.time_us += kCallMicroseconds + kAccessMicroseconds * static_cast<double>(device.accesses);
    if (device.polled_host) work.time_us = std::max(work.time_us, host_time_us);
  }
  work = {.time_us = work.time_us, .done = true};
}

// Does `target` and all that it waits for.
cudaError_t WaitFor(const std::shared_ptr<Work>& target) {
  if (target == nullptr) return Report();
  target->needed = true;
  for (const auto& work : std::views::reverse(queue)) {
    for (const auto& earlier : work->after) earlier->needed |= work->needed;
  }
  SetDeviceMemoryAccessible(true);
  for (const auto& work : queue) {
    if (work->needed) Perform(*work);
  }
  SetDeviceMemoryAccessible(false);
  host_time_us = std::max(host_time_us, target->time_us);
  std::erase_if(queue, [](const auto& work) { return work->done; });
  return Report();
}

std::shared_ptr<Work> Append(cudaStream_t handle, std::function<void()> run) {
  if (queue.size() >= kQueueDepth) WaitFor(std::shared_ptr(queue[kQueueDepth / 2]));
  host_time_us += kCallMicroseconds;
  auto work = std::make_shared<Work>(Work{std::move(run), {}, host_time_us});
  CUstream_st& stream = Resolve(handle);
  work->after = {stream.last, awaited_by_all};
  if (handle == nullptr) {
    for (const CUstream_st* other : streams) {
      if (other->blocking) work->after.push_back(other->last);
    }
  } else if (stream.blocking) {
    work->after.push_back(default_stream.last);
  }
  std::erase(work->after, nullptr);
  queue.push_back(work);
  return stream.last = work;
}

}  // namespace

cudaError_t Submit(cudaStream_t stream, std::function<void()> work) {
  const std::shared_ptr<Work> queued = Append(stream, std::move(work));
  return StateIs("eager") ? WaitFor(queued) : Report();
}

void DropWork() {
  for (const auto& work : queue) *work = {.time_us = work->time_us, .done = true};
  queue.clear();
  last_error = cudaSuccess;
}

cudaError_t Report(cudaError_t error) {
  if (device.sticky_error != cudaSuccess) error = device.sticky_error;
  if (error != cudaSuccess) last_error = error;
  return error;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaGetLastError() {
  Report();
  return std::exchange(last_error, cudaSuccess);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  *stream = new CUstream_st{flags != cudaStreamNonBlocking};
  streams.insert(*stream);
  return Report();
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (streams.erase(stream) == 0) return Report(cudaErrorInvalidResourceHandle);
  delete stream;
  return Report();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  Trace("wait");
  return WaitFor(Append(stream, {}));
}

// The only attribute is the window of memory that persists in L2.
cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID /*attribute*/,
                                   cudaStreamAttrValue* value) {
  *value = Resolve(stream).window;
  return Report();
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID /*attribute*/,
                                   const cudaStreamAttrValue* value) {
  Trace(value->accessPolicyWindow.num_bytes > 0 ? "window on" : "window off");
  Resolve(stream).window = *value;
  return Report();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto wait = Append(stream, {});
  if (event->point != nullptr) wait->after.push_back(event->point);
  return Report();
}

cudaError_t cudaDeviceSynchronize() {
  cudaStreamSynchronize(nullptr);  // What no blocking stream waits for is done last.
  const auto everything = Append(nullptr, {});
  everything->after.insert(everything->after.end(), queue.begin(), queue.end() - 1);
  return WaitFor(everything);
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st;
  return Report();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return cudaEventCreate(event);
}

// These three are the driver's.
int cuCtxWaitEvent(void* /*context*/, cudaEvent_t event) {
  awaited_by_all = event->point;
  return 0;
}
int cuCtxGetCurrent(void** /*context*/) { return 0; }

int cuCtxRecordEvent(void* /*context*/, cudaEvent_t event) {
  event->point = std::make_shared<Work>(Work{{}, {queue.begin(), queue.end()}, host_time_us});
  queue.push_back(event->point);
  return 0;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return Report();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  Trace("event");
  event->point = Append(stream, {});
  return Report();
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return WaitFor(event->point); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (start->point == nullptr || end->point == nullptr) {
    return Report(cudaErrorInvalidResourceHandle);
  }
  if (!start->point->done || !end->point->done) return cudaErrorNotReady;
  *milliseconds = static_cast<float>((end->point->time_us - start->point->time_us) / 1000);
  return Report();
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace kerneldb::emulator
