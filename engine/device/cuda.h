#pragma once

#include <memory>
#include <string>

#include "engine/device/device.h"

namespace kerneldb::engine {

// `name` is "cuda" or "cuda:N", where N counts the GPUs that CUDA_VISIBLE_DEVICES leaves.
std::unique_ptr<Device> OpenCuda(const std::string& name);

}  // namespace kerneldb::engine
