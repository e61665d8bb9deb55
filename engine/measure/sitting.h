// Times the jobs of one workload in a sitting.
//
// Each job has a worker of its own, which is stopped between its turns. Only so many workers can be
// kept alive, so a large field goes in heats. One entrant takes part in all of them, and entrants
// of different heats are compared through it. Where there is room for one worker alone, as on a GPU
// that admits one process, each turn starts a new one.
#pragma once

#include <functional>
#include <span>

#include "engine/measure/participant.h"

namespace kerneldb::engine {

// A heat has at most this many entrants, or one more so as not to part one from its baseline.
inline constexpr size_t kLargestHeat = 12;

// Is given each job's evaluation as soon as its heat is over, and a baseline's before those that
// are set against it. If the shared entrant fails in a later heat, it is given a second one.
using OnEvaluation = std::function<void(const Job& job, Evaluation evaluation)>;

// The jobs must be able to share a sitting. An implementation's failure is an Evaluation, and the
// others go on. Only Error and Interrupted are thrown.
void HoldSitting(std::span<const Job* const> jobs, SharedTensors& tensors,
                 const OnActivity& on_activity, const OnEvaluation& on_evaluation);

}  // namespace kerneldb::engine
