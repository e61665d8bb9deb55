// Tells the machine's faults from an implementation's.
//
// A Failure is stored, and takes its entrant's rank away. A full disk must not do that to a good
// kernel, so it is an Error, and nothing is stored. A kernel's output alone is never believed here:
// each sign in it is confirmed by looking at the machine.
#pragma once

#include "base/files.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {

// Throws an Error if the system would refuse to load a library from this folder.
void RequireRunnableFolder(const Path& folder);

// Throws an Error if the state of the temporary folder explains the failure.
void ThrowIfMachineIsAtFault(const Failure& failure);

}  // namespace kerneldb::engine
