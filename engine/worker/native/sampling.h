// Finds which instructions a process spends its processor time on.
//
// It uses the profiling timer, which any process may, where perf events are often forbidden. That
// ticks with the system's clock, a few hundred times a second for each busy thread.
#pragma once

#include <functional>

#include "base/json.h"

namespace kerneldb::worker {

// Returns the busiest while `work` ran, as [{library, offset, symbol, samples}].
Json SampleInstructions(const std::function<void()>& work);

}  // namespace kerneldb::worker
