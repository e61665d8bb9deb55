#pragma once

#include <memory>

#include "engine/worker/native/backend.h"

namespace kerneldb::worker {

// For the GPU that is this thread's current device.
std::unique_ptr<Backend> MakeCudaBackend(int device);

}  // namespace kerneldb::worker
