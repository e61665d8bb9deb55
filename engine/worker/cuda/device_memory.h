// The GPU's side of engine/tensor/memory.h. This code runs in the runner, and never beside a
// kernel.
#pragma once

#include <memory>

#include "engine/tensor/memory.h"

namespace kerneldb::worker {

// Returns null if the memory could not be shared with a worker.
std::unique_ptr<engine::DeviceMemory> AllocateDeviceMemory(int device, int64_t bytes);

}  // namespace kerneldb::worker
