// Finds where a kernel's time goes, in calls that are made after its timing, by a new worker.
#pragma once

#include "db/model/profile.h"
#include "engine/measure/participant.h"

namespace kerneldb::engine {

// `timed` is the job's evaluation, which has passed. Whatever cannot be found out, as without
// counters or Nsight Compute, becomes a remark: it is no fault of the kernel's.
Profile TakeProfile(const Job& job, SharedTensors& tensors, const Evaluation& timed);

// Adds what the CSV of Nsight Compute's details page says of one call's launches. It returns false
// if the text has no such page.
bool ReadNsightPage(std::string_view text, Profile& profile);

}  // namespace kerneldb::engine
