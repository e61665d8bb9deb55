// Measures how fast the processors can read memory and multiply-add.
#pragma once

#include <span>

#include "engine/device/device.h"

namespace kerneldb::engine {

Ceilings MeasureCpuCeilings(std::span<const int> cpus);

}  // namespace kerneldb::engine
