// Measures how fast the processors can read memory and multiply-add.
#pragma once

#include <cstdint>
#include <span>

#include "engine/device/device.h"

namespace kerneldb::engine {

Ceilings MeasureCpuCeilings(std::span<const int> cpus, int64_t cache_bytes);

}  // namespace kerneldb::engine
