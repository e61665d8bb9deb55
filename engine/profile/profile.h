// Finds where a kernel's time goes, in calls that are made after its timing, by a new worker.
#pragma once

#include "db/model/profile.h"
#include "engine/measure/participant.h"

namespace kerneldb::engine {

// `timed` is the job's evaluation, which has passed. Whatever cannot be found out, as without
// counters or Nsight Compute, becomes a remark: it is no fault of the kernel's.
Profile TakeProfile(const Job& job, SharedTensors& tensors, const Evaluation& timed);

}  // namespace kerneldb::engine
