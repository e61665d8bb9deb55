// From `--impl`, `--kernel` and `--module` to implementations.
#pragma once

#include "engine/request.h"

namespace kerneldb::engine {

// Without any of those flags: the built-in ones for the device, else PyTorch eager.
Implementations ChooseImplementations(const Operation& operation, const Request& request);

}  // namespace kerneldb::engine
