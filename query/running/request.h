// The flags that `run` and `check` share.
#pragma once

#include "db/model/run.h"
#include "engine/request.h"
#include "query/cli/command.h"

namespace kerneldb::query {

Flags RunFlags();
// --device and --threads, which are among them.
Flags DeviceFlags();
Flag PythonFlag();

// Only --device, --python and --timeout, which `rerun` takes too.
engine::Request ReadRunnerSettings(const Invocation& invocation);
engine::Request ReadRequest(const Invocation& invocation);
std::optional<int> ReadThreads(const Invocation& invocation);
Provenance ReadProvenance(const Invocation& invocation);

}  // namespace kerneldb::query
