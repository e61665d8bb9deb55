#pragma once

#include <memory>
#include <optional>

#include "engine/device/device.h"

namespace kerneldb::engine {

// Without `threads`, a kernel may use every core that this process may.
std::unique_ptr<Device> OpenCpu(std::optional<int> threads);

}  // namespace kerneldb::engine
