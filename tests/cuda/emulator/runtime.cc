// The runtime's calls for memory and launches, with the limits that a GPU sets on them.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

#include "emulator.h"
#include "state.h"
#include "streams.h"
#include "threads.h"

namespace kerneldb::emulator {
namespace {

constexpr size_t kDefaultSharedBytes = 48 << 10;

Settings current_settings;
std::string fault_message;
std::map<const void*, size_t> raised_shared_limits;

bool Within(dim3 size, dim3 limit) {
  return size.x >= 1 && size.y >= 1 && size.z >= 1 && size.x <= limit.x && size.y <= limit.y &&
         size.z <= limit.z;
}

cudaError_t CheckLimits(const Launch& launch) {
  if (!Within(launch.grid, {0x7fffffff, 65535, 65535}) || !Within(launch.block, {1024, 1024, 64}) ||
      launch.block.x * launch.block.y * launch.block.z > kMaxBlockThreads) {
    return cudaErrorInvalidConfiguration;
  }
  const auto raised = raised_shared_limits.find(launch.kernel);
  if (launch.shared_bytes >
      (raised == raised_shared_limits.end() ? kDefaultSharedBytes : raised->second)) {
    return cudaErrorInvalidValue;
  }
  // The registers that a kernel needs are unknown here, so only one block is sure to fit on each.
  if (launch.cooperative && size_t{launch.grid.x} * launch.grid.y * launch.grid.z >
                                static_cast<size_t>(current_settings.multiprocessors)) {
    return cudaErrorCooperativeLaunchTooLarge;
  }
  return cudaSuccess;
}

bool IsOnDevice(const void* address, size_t bytes) {
  const Allocation* allocation = FindAllocation(address, bytes);
  return allocation != nullptr && allocation->kind() == Allocation::Kind::kDevice;
}

// Copies and fills move 16 bytes in the time of one access.
void Spend(size_t bytes) { device.accesses += bytes / 16; }

}  // namespace

void Reset(const Settings& settings) {
  DropWork();
  FreeAll();
  raised_shared_limits.clear();
  fault_message.clear();
  device.sticky_error = cudaSuccess;
  current_settings = settings;
}

const Settings& CurrentSettings() { return current_settings; }

const std::string& FaultMessage() { return fault_message; }

void Fault(cudaError_t error, const std::string& message) {
  const Thread* thread = device.thread;
  if (device.sticky_error == cudaSuccess) {
    device.sticky_error = error;
    fault_message = message;
    if (thread != nullptr) {
      const uint3 block = thread->block->index;
      fault_message += fmt::format(", in thread {} of block ({}, {}, {})",
                                   thread->id % kMaxBlockThreads, block.x, block.y, block.z);
    }
    std::fprintf(stderr, "emulator: %s\n", fault_message.c_str());
  }
  if (thread != nullptr) AbandonThread();
}

cudaError_t Enqueue(Launch launch, cudaStream_t stream) {
  if (const cudaError_t error = CheckLimits(launch); error != cudaSuccess) return Report(error);
  Trace(launch.name);
  return Submit(stream, [launch = std::move(launch)] { Run(launch); });
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
      value > current_settings.shared_bytes_per_block) {
    return Report(cudaErrorInvalidValue);
  }
  raised_shared_limits[kernel] = value;
  return Report();
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = current_settings.memory_bytes;
  *free = current_settings.memory_bytes - DeviceBytesInUse();
  return Report();
}

cudaError_t cudaMalloc(void** address, size_t bytes) {
  if (bytes > current_settings.memory_bytes - DeviceBytesInUse()) {
    return Report(cudaErrorMemoryAllocation);
  }
  *address = Allocate(Allocation::Kind::kDevice, bytes);
  return Report();
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned /*flags*/) {
  *address = Allocate(Allocation::Kind::kMappedHost, bytes);
  return Report();
}

cudaError_t cudaFree(void* address) {
  cudaDeviceSynchronize();
  return Report(address == nullptr || Free(address) ? cudaSuccess : cudaErrorInvalidValue);
}

cudaError_t cudaHostRegister(void* /*address*/, size_t /*bytes*/, unsigned /*flags*/) {
  return Report();
}

cudaError_t cudaHostUnregister(void* /*address*/) { return Report(); }

// What the memory held is lost. The file stays open for as long as this process lives.
cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* address) {
  if (StateIs("no-sharing")) return Report(cudaErrorNotSupported);
  const Allocation* allocation = FindAllocation(address, 1);
  const int file = memfd_create("emulated-gpu", MFD_CLOEXEC);
  if (ftruncate(file, allocation->pages().bytes()) != 0) return Report(cudaErrorMemoryAllocation);
  allocation->pages().MapShared(file);
  *handle = {};
  fmt::format_to(handle->reserved, "{} /proc/{}/fd/{}", allocation->bytes(), getpid(), file);
  return Report();
}

cudaError_t cudaIpcOpenMemHandle(void** address, cudaIpcMemHandle_t handle, unsigned /*flags*/) {
  char* path = nullptr;
  const size_t bytes = std::strtoull(handle.reserved, &path, 10);
  const int file = open(path + 1, O_RDWR | O_CLOEXEC);
  if (file < 0) return Report(cudaErrorInvalidValue);
  *address = Allocate(Allocation::Kind::kDevice, bytes);
  FindAllocation(*address, 1)->pages().MapShared(file);
  close(file);
  return Report();
}

cudaError_t cudaIpcCloseMemHandle(void* address) { return cudaFree(address); }

cudaError_t cudaDeviceSetLimit(cudaLimit /*limit*/, size_t /*value*/) { return Report(); }

cudaError_t cudaCtxResetPersistingL2Cache() {
  Trace("forget persisting");
  return Report();
}

cudaError_t cudaFreeHost(void* address) { return cudaFree(address); }

cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream) {
  if (!IsOnDevice(address, bytes)) return Report(cudaErrorInvalidValue);
  Trace(fmt::format("fill {}", bytes));
  return Submit(stream, [=] {
    if (current_settings.coverage == Coverage::kAll) std::memset(address, value, bytes);
    Spend(bytes);
  });
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  if (IsOnDevice(source, bytes) != from_device || IsOnDevice(target, bytes) != to_device) {
    return Report(cudaErrorInvalidValue);
  }
  if (from_device != to_device) Trace(fmt::format("bus {}", bytes));
  if (from_device) FindAllocation(source, bytes)->Touch(source, bytes);
  if (to_device) FindAllocation(target, bytes)->Touch(target, bytes);
  Submit(stream, [=] {
    if (current_settings.coverage == Coverage::kAll) std::memcpy(target, source, bytes);
    Spend(bytes);
  });
  // With memory that is not pinned, the real call may wait for the stream too.
  const bool pinned = FindAllocation(source, bytes) && FindAllocation(target, bytes);
  return pinned ? Report() : cudaStreamSynchronize(stream);
}

cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t error = cudaMemcpyAsync(target, source, bytes, kind, nullptr);
  return error != cudaSuccess ? error : cudaStreamSynchronize(nullptr);
}

cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace kerneldb::emulator
