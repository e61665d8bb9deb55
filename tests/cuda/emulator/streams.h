// Streams and events. Work is queued, and runs only when the host waits for it or for something
// after it, so a missing synchronisation leaves it undone.
//
// Time is simulated, for the sake of code that reads events. It says nothing about any GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

namespace kerneldb::emulator {

cudaError_t Submit(cudaStream_t stream, std::function<void()> work);

// Forgets the queued work and the last error.
void DropWork();

// What a runtime call returns: the sticky error if there is one. Notes it for cudaGetLastError.
cudaError_t Report(cudaError_t error = cudaSuccess);

}  // namespace kerneldb::emulator
