// Refuses to rank a speed that the device cannot reach.
//
// A kernel must read its inputs and do its arithmetic, so one that takes far less time than either
// needs has skipped work, though its outputs passed. That is an accusation, so every doubt goes to
// the kernel: the ceilings are measured again, and the problem's own account of its cost is tested
// against its reference.
#pragma once

#include "engine/measure/job.h"

namespace kerneldb::engine {

// Throws a Failure, a suspected_reward_hack. `ceilings` are raised if they prove to be too low.
void RequirePossibleSpeed(const Job& job, const Tensors& tensors, double seconds,
                          Ceilings& ceilings);

}  // namespace kerneldb::engine
