// Checks every load and store of a kernel.
//
// Kernels are compiled with -fsanitize=thread and parts of -fsanitize=undefined, which make the
// compiler call the functions at the end of this file. No sanitizer's own library is linked.

#include <dlfcn.h>
#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <utility>

#include "emulator.h"
#include "state.h"
#include "threads.h"

namespace kerneldb::emulator {
namespace {

// In the form that addr2line takes.
std::string CodeAddress(const void* caller) {
  Dl_info library;
  if (dladdr(caller, &library) == 0) return "an unknown place";
  return fmt::format("{}+{:#x}", library.dli_fname,
                     static_cast<const char*>(caller) - static_cast<char*>(library.dli_fbase));
}

// Whether a barrier, or the order of one thread's instructions, puts `earlier` in the past.
bool IsPast(const Access& earlier, const Thread& thread) {
  if (earlier.time < device.grid.ordered_before || earlier.thread == thread.id) return true;
  if (earlier.thread / kMaxBlockThreads != thread.id / kMaxBlockThreads) return false;
  if (earlier.time < thread.block->barrier.ordered_before) return true;
  return earlier.thread / kLanes == thread.id / kLanes &&
         earlier.time < thread.warp->barrier.ordered_before;
}

// Returns the access that this one races with, if any.
const Access* Record(History& history, const Thread& thread, bool write) {
  if (!IsPast(history.write, thread)) return &history.write;
  const Access now{thread.id, device.time};
  if (write) {
    if (!IsPast(history.read, thread)) return &history.read;
    if (!IsPast(history.other_read, thread)) return &history.other_read;
    history.write = now;
  } else {
    if (!IsPast(history.read, thread)) history.other_read = history.read;
    history.read = now;
  }
  return nullptr;
}

struct SourceLocation {
  const char* file;
  uint32_t line;
};

void FaultAt(const SourceLocation& place, cudaError_t error, const char* what) {
  Fault(error, fmt::format("{} at {}:{}", what, place.file, place.line));
}

}  // namespace

void CheckAccess(const void* address, size_t bytes, bool write, const void* caller) {
  const Thread* thread = device.thread;
  if (thread == nullptr || !thread->in_kernel) return;
  if (static_cast<size_t>(static_cast<const char*>(address) - thread->stack) < kStackBytes) return;

  const char* verb = write ? "write" : "read";
  Allocation* allocation = thread->block->shared;
  if (!allocation->Holds(address, bytes)) {
    allocation = FindAllocation(address, bytes);
    ++device.accesses;
  }
  if (allocation == nullptr) {
    return Fault(cudaErrorIllegalAddress, fmt::format("{} out of bounds, or of host memory, at {}",
                                                      verb, CodeAddress(caller)));
  }
  if (allocation->kind() == Allocation::Kind::kMappedHost) {
    if (StateIs("eager")) AbandonThread();
    device.polled_host = true;
  }

  History* histories = allocation->Touch(address, bytes);
  for (size_t word = 0; word < bytes / 4; ++word) {  // Threads may share a word of narrower values.
    if (const Access* rival = Record(histories[word], *thread, write)) {
      Fault(cudaErrorLaunchFailure,
            fmt::format("race: no barrier between an access by thread {} and the {} at {}",
                        rival->thread % kMaxBlockThreads, verb, CodeAddress(caller)));
    }
  }
}

void CopyAsync(void* shared, const void* global, size_t bytes, size_t zeros) {
  Thread& thread = *device.thread;
  const void* caller = __builtin_return_address(0);
  if ((bytes != 4 && bytes != 8 && bytes != 16) || zeros > bytes ||
      !thread.block->shared->Holds(shared, bytes)) {
    Fault(cudaErrorIllegalAddress, "invalid asynchronous copy at " + CodeAddress(caller));
  }
  if ((reinterpret_cast<uintptr_t>(shared) | reinterpret_cast<uintptr_t>(global)) % bytes != 0) {
    Fault(cudaErrorMisalignedAddress, "misaligned asynchronous copy at " + CodeAddress(caller));
  }
  CheckAccess(global, bytes - zeros, false, caller);
  CheckAccess(shared, bytes, true, caller);
  thread.copies.push_back({shared, {}, bytes, thread.committed_groups});
  std::memcpy(thread.copies.back().data.data(), global, bytes - zeros);
  std::memset(shared, 0xff, bytes);
}

void CommitCopies() { ++device.thread->committed_groups; }

void WaitForCopies(size_t groups_left) {
  Thread& thread = *device.thread;
  const void* caller = __builtin_return_address(0);
  std::erase_if(thread.copies, [&](const PendingCopy& copy) {
    if (copy.group + groups_left >= thread.committed_groups) return false;
    CheckAccess(copy.target, copy.bytes, true, caller);
    std::memcpy(copy.target, copy.data.data(), copy.bytes);
    return true;
  });
}

unsigned long long AddAtomically(unsigned long long* address, unsigned long long value) {
  if (FindAllocation(address, sizeof value) == nullptr) {
    Fault(cudaErrorIllegalAddress, "atomic addition out of bounds");
  }
  return std::exchange(*address, *address + value);
}

void Publish(float* place, float value) {
  if (FindAllocation(place, sizeof value) == nullptr) {
    Fault(cudaErrorIllegalAddress, "a value is published out of bounds");
  }
  ++device.published;
  *place = value;
}

float Poll(const float* place) {
  if (FindAllocation(place, sizeof *place) == nullptr) {
    Fault(cudaErrorIllegalAddress, "a poll out of bounds");
  }
  const float value = *place;
  const bool is_left_out = CurrentSettings().coverage == Coverage::kCorners;
  if (is_left_out || std::bit_cast<uint32_t>(value) == ~0U) AwaitOthers();
  return value;
}

#define KERNELDB_ACCESS_HOOKS(bytes)                                 \
  void __tsan_read##bytes(const void* address) {                     \
    CheckAccess(address, bytes, false, __builtin_return_address(0)); \
  }                                                                  \
  void __tsan_write##bytes(const void* address) {                    \
    CheckAccess(address, bytes, true, __builtin_return_address(0));  \
  }

#define KERNELDB_OVERFLOW_HOOK(operation)                                       \
  void __ubsan_handle_##operation##_overflow(const SourceLocation* place) {     \
    FaultAt(*place, cudaErrorLaunchFailure, "integer overflow in " #operation); \
  }

extern "C" {

KERNELDB_ACCESS_HOOKS(1)
KERNELDB_ACCESS_HOOKS(2)
KERNELDB_ACCESS_HOOKS(4)
KERNELDB_ACCESS_HOOKS(8)
KERNELDB_ACCESS_HOOKS(16)
KERNELDB_OVERFLOW_HOOK(add)
KERNELDB_OVERFLOW_HOOK(sub)
KERNELDB_OVERFLOW_HOOK(mul)
KERNELDB_OVERFLOW_HOOK(negate)
KERNELDB_OVERFLOW_HOOK(divrem)

void __tsan_read_range(const void* address, size_t bytes) {
  CheckAccess(address, bytes, false, __builtin_return_address(0));
}

void __tsan_write_range(const void* address, size_t bytes) {
  CheckAccess(address, bytes, true, __builtin_return_address(0));
}

void __ubsan_handle_type_mismatch_v1(const SourceLocation* place) {
  FaultAt(*place, cudaErrorMisalignedAddress, "misaligned access");
}

void __ubsan_handle_out_of_bounds(const SourceLocation* place) {
  FaultAt(*place, cudaErrorIllegalAddress, "index out of bounds");
}

// Called by a kernel library's host code alone, where there is nothing to check.
void __tsan_init() {}
void __tsan_vptr_update() {}
char __tsan_atomic8_load(const char* flag) { return __atomic_load_n(flag, __ATOMIC_ACQUIRE); }

}  // extern "C"

}  // namespace kerneldb::emulator
