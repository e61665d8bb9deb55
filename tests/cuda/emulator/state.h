// What the parts of the emulator share: the running thread, the clocks and the sticky error.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "memory.h"

namespace kerneldb::emulator {

inline constexpr uint32_t kLanes = 32;
inline constexpr uint32_t kMaxBlockThreads = 1024;
inline constexpr size_t kStackBytes = 32 << 10;
inline constexpr double kAccessMicroseconds = 0.0002;

struct Barrier {
  size_t expected = 0;
  size_t waiting = 0;
  uint32_t generation = 0;
  uint32_t ordered_before = 0;  // Its members' accesses before this time are visible to them all.
  int line = 0;
};

struct Warp {
  Barrier barrier;
  Barrier shuffle;  // Orders no memory, as on a GPU.
  // A lane may post its next value before another has fetched the last, hence two rows.
  std::array<std::array<uint64_t, kLanes>, 2> values;
};

struct Block {
  uint3 index;
  Allocation* shared;
  Barrier barrier;
  std::vector<Warp> warps;
};

struct PendingCopy {
  void* target;
  std::array<char, 16> data;
  size_t bytes;
  size_t group;
};

struct Thread {
  uint32_t id;  // As in Access.
  uint3 index;
  Block* block;
  Warp* warp;
  char* stack;
  void* context;
  bool in_kernel = false;
  bool done = false;
  bool polled_in_vain = false;
  const Barrier* waits_at = nullptr;
  uint32_t waits_in_generation = 0;
  std::vector<PendingCopy> copies;
  size_t committed_groups = 0;
};

struct DeviceState {
  Thread* thread = nullptr;  // Null while the host runs.
  Barrier grid;
  uint32_t time = 1;
  uint64_t accesses = 0;     // To device memory: the measure of how long work takes.
  bool polled_host = false;  // The work read the host's memory, and so may have waited for it.
  uint64_t published = 0;
  int64_t cycles = 0;
  int64_t timer_nanoseconds = 0;
  cudaError_t sticky_error = cudaSuccess;
};

inline DeviceState device;

// machine.cc lists the states.
bool StateIs(std::string_view state);
int CoreMegahertz();

// Appends the process's id and `step` to the file that KERNELDB_EMULATOR_TRACE names, if it does.
void Trace(const std::string& step);

// Makes `error` sticky. Called by a kernel's thread, it ends the launch and does not return.
void Fault(cudaError_t error, const std::string& message);

// Leaves the running thread for good.
[[noreturn]] void AbandonThread();

// Faults unless the running thread may touch the range, and no other thread races with it there.
void CheckAccess(const void* address, size_t bytes, bool write, const void* caller);

}  // namespace kerneldb::emulator
