// Checks a job in one plain process, under a tool: the user's own, or compute-sanitizer.
#pragma once

#include "engine/measure/participant.h"

namespace kerneldb::engine {

// It makes one call on the small case and one at the real size, and judges them when the tool has
// ended. The user's tool has the terminal, and prints to standard error.
Evaluation CheckUnderTool(const Job& job, SharedTensors& tensors);

}  // namespace kerneldb::engine
