// Turns what a worker said, or how it died, into the implementation's failure. worker.h describes
// the messages.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "db/model/json.h"
#include "engine/failure.h"
#include "engine/system/process.h"
#include "engine/tensor/tensors.h"

namespace kerneldb::engine {

struct WorkerLimits {
  double timeout_seconds;  // For each request.
  int64_t memory_bytes;
};

// For anything on the channel that the worker itself would not write.
Failure Meddling();

// `reply` has a "status" other than "ok", and a "message".
Failure FailureOfReply(const Json& request, const Json& reply);
Failure FailureOfDeath(const ProcessState& state, const WorkerLimits& limits, std::string_view log);
Failure FailureOfFault(const Json& fault, const Tensors& tensors);

// Throws a Failure unless a reply's "outputs" have the operation's shapes and types.
void RequireOutputTypes(const Json& given, std::span<const HostTensor> outputs);

}  // namespace kerneldb::engine
