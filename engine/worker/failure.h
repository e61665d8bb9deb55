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

// What a worker may take unless it is told otherwise. The rest is for the runner and the system.
inline constexpr double kShareOfFreeMemory = 0.9;

struct WorkerLimits {
  static WorkerLimits WithFreeMemory(double timeout_seconds);

  double timeout_seconds;  // For each request.
  int64_t memory_bytes;
};

// A sanitizer is told to end the process with this status.
inline constexpr int kSanitizerStatus = 86;

// Returns where a sanitizer's report starts in a log, or npos.
size_t StartOfReport(std::string_view log);

// For anything on the channel that the worker itself would not write.
Failure Meddling();

// Throws the Failure that a reply tells of, or that its "outputs" show by their shapes and types.
// Only set-up may answer "unsupported". Afterwards the reply has a "message". client.h describes
// the messages. `tensors` are those that the worker was set up with, if any.
void RequireGoodReply(const Json& request, Json& reply, const Tensors* tensors);

Failure FailureOfDeath(const ProcessState& state, const WorkerLimits& limits, std::string_view log);
Failure FailureOfFault(const Json& fault, const Tensors& tensors);

}  // namespace kerneldb::engine
