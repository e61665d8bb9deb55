// The functions of cuda_library.so, which the runner loads with dlopen and Python with ctypes.
//
// It has a CUDA runtime of its own, linked statically. So it needs nothing but the driver, and gets
// along with whichever runtime PyTorch has brought.

#include <map>
#include <optional>
#include <string>

#include "engine/worker/cuda/device_memory.h"
#include "engine/worker/cuda/timer.h"

namespace kerneldb::worker {
namespace {

std::optional<Timer> timer;
std::map<void*, std::unique_ptr<DeviceBlock>> mapped;

// Returns null, or what went wrong.
template <class Step>
const char* Try(Step step) try {
  step();
  return nullptr;
} catch (const std::exception& error) {
  static std::string message;
  message = error.what();
  return message.c_str();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// For the runner, which takes the result as its own, and any exception.
engine::DeviceMemory* KerneldbAllocate(int device, int64_t bytes) {
  return AllocateDeviceMemory(device, bytes).release();
}

// The rest is for Python. The reference maps a block for one request at a time.
const char* KerneldbMap(int device, const Block* block, void** address) {
  return Try([&] {
    gpu::Check(cudaSetDevice(device));
    auto memory = std::make_unique<DeviceBlock>(*block);
    *address = memory->bytes().data();
    mapped[*address] = std::move(memory);
  });
}

const char* KerneldbUnmap(void* address) {
  return Try([&] {
    gpu::Check(cudaDeviceSynchronize());
    mapped.erase(address);
  });
}

// A worker has one Timer at a time. `addresses` become those of its inputs and its outputs.
const char* KerneldbAttach(int device, cudaStream_t stream, const Block* inputs,
                           const Block* outputs, void** addresses) {
  return Try([&] {
    gpu::Check(cudaSetDevice(device));
    timer.emplace(device, stream, *inputs, *outputs);
    addresses[0] = timer->inputs();
    addresses[1] = timer->outputs();
  });
}

const char* KerneldbDetach() {
  return Try([] { timer.reset(); });
}

const char* KerneldbHold(bool gated) {
  return Try([&] { timer->Hold(gated); });
}

const char* KerneldbStart(bool cold) {
  return Try([&] { timer->Start(cold); });
}

const char* KerneldbStop() {
  return Try([] { timer->Stop(); });
}

const char* KerneldbRelease() {
  return Try([] { timer->Release(); });
}

const char* KerneldbFinish(Timed* timed) {
  return Try([&] { *timed = timer->Finish(); });
}

const char* KerneldbBeginPlainCall(bool is_profiled) {
  return Try([&] { timer->BeginPlainCall(is_profiled); });
}

const char* KerneldbEndPlainCall() {
  return Try([] { timer->EndPlainCall(); });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace kerneldb::worker
