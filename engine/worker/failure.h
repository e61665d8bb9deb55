// How an implementation fails, and how that is told from what its worker said or how it died.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/json.h"
#include "base/process.h"
#include "db/model/findings.h"
#include "db/model/specs.h"
#include "engine/tensor/tensors.h"

namespace kerneldb::engine {

// Thrown when the implementation is at fault. It is a result and no Error: it becomes a run with
// this status, and the other jobs go on. So it must never be thrown for a fault of the machine's.
struct Failure {
  Status status;
  std::string message;
  std::string log;  // Output that is not the worker's own, such as a compiler's.
  std::vector<Diagnostic> diagnostics;
  std::optional<WrongElement> mismatch;
};

// Returns the first few, as valid text of a moderate length.
std::vector<Diagnostic> Tidied(std::vector<Diagnostic> diagnostics);

struct WorkerLimits {
  double timeout_seconds;  // For each request.
  int64_t memory_bytes;
};

// A sanitizer is told to end the process with this status.
inline constexpr int kSanitizerStatus = 86;

// Returns where a sanitizer's report starts in a log, or npos.
size_t StartOfReport(std::string_view log);

// For anything on the channel that the worker itself would not write.
Failure Meddling();

// client.h describes the messages. `reply` has a "status" other than "ok", and a "message".
Failure FailureOfReply(const Json& request, const Json& reply);
Failure FailureOfDeath(const ProcessState& state, const WorkerLimits& limits, std::string_view log);
Failure FailureOfFault(const Json& fault, const Tensors& tensors);

// Throws a Failure unless a reply's "outputs" have the operation's shapes and types.
void RequireOutputTypes(const Json& given, std::span<const HostTensor> outputs);

}  // namespace kerneldb::engine
