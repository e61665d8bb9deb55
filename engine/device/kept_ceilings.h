// Ceilings are measured once for an environment, and then kept in the user's cache folder.
#pragma once

#include "engine/device/device.h"

namespace kerneldb::engine {

Ceilings KeptCeilings(const Device& device);
Ceilings MeasureAndKeepCeilings(const Device& device);

}  // namespace kerneldb::engine
