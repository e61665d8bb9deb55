// `run` and `check` on several devices, or several sets of cores, at once.
#pragma once

#include "query/cli/running.h"

namespace kerneldb::query {

// Does what engine::Execute does. If --device or --jobs asks for several places, each has a lane,
// which plans the whole request and then takes the next workload whenever it is free. A workload's
// entrants stay together, so that they are still timed in turns.
engine::Response ExecuteEverywhere(const Invocation& invocation, engine::Request request,
                                   engine::Destination destination, RunReporter&& reporter);

}  // namespace kerneldb::query
