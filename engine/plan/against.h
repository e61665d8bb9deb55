// `run --against WHAT`: the baselines that are timed in the same sittings as the kernels asked for.
//
// WHAT is "leader", a built-in implementation, a stored run, or "git:REV". A baseline is stored as
// a rerun is: a current revision stands, and an older one is a trial.
#pragma once

#include <vector>

#include "engine/plan/planned_run.h"

namespace kerneldb::engine {

// Returns the runs with their baselines among them, each before those that are set against it.
// Throws a UsageError or an Error if WHAT cannot be run, or if none of them has a baseline.
std::vector<PlannedRun> AddBaselines(std::vector<PlannedRun> asked, const Request& request,
                                     const store::Database& database, Planner& planner);

// `--modules` times PyTorch eager for `score`. Returns whether this is that job, and `--against`
// names PyTorch eager too. One run then serves as the baseline of both.
bool IsOwnBaseline(const Request& request, const Job& job);

}  // namespace kerneldb::engine
