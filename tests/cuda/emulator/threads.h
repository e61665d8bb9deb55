// The scheduler: runs the threads of one launch as fibers, and gives them their barriers.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace kerneldb::emulator {

struct Launch {
  const void* kernel;
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  bool cooperative;
  std::function<void()> body;  // Calls the kernel with its arguments.
  const char* name = "kernel";
};

// Checks the launch against the device's limits and queues it.
cudaError_t Enqueue(Launch launch, cudaStream_t stream);

// Runs every thread to its end, or until one faults.
void Run(const Launch& launch);

// The rest is for the running thread.

// Memory accesses are checked from here on: the arguments have been fetched from the host.
void EnterKernel();

uint3 ThreadIndex();
uint3 BlockIndex();
dim3 BlockSize();
dim3 GridSize();
void* SharedMemory();

void SyncWarp(unsigned mask);
void SyncBlock(int line);
void SyncGrid();

// Gives `value` to the warp and takes that of `lane`, or its own if there is no such lane.
uint64_t Shuffle(unsigned mask, uint64_t value, int lane);
int Lane();

// An asynchronous copy poisons its target at once, and delivers only when it is waited for.
void CopyAsync(void* shared, const void* global, size_t bytes, size_t zeros);
void CommitCopies();
void WaitForCopies(size_t groups_left);

// Checked for its bounds, but not for races.
unsigned long long AddAtomically(unsigned long long* address, unsigned long long value);

// These are checked for their bounds alone too. A poll of a word that is all ones, which is how the
// kernels mark one that is still to come, lets other threads run.
void Publish(float* place, float value);
float Poll(const float* place);
void AwaitOthers();

// Each reading of the cycles takes 50 µs, so that a kernel which waits on the clock soon ends.
int64_t Cycles();
int64_t GlobalTimer();

}  // namespace kerneldb::emulator
