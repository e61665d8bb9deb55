// Turns a job and its evaluation into records.
//
// The digests of the shared records decide what is ranked together, and last for ever. So nothing
// that varies from run to run may go into one, and tests/cli/test_digests.py pins what does.
#pragma once

#include <optional>
#include <string>

#include "db/model/batch.h"
#include "engine/measure/job.h"

namespace kerneldb::engine {

// The scalar by which a workload says that TF32 is allowed.
inline constexpr const char* kTf32Scalar = "tf32";
// In bytes. Longer flags are recorded cut short, which still leaves more than this many.
inline constexpr size_t kLongestFlags = 1000;

Record WorkloadRecord(const Description& description, const Record& operation,
                      const Workload& workload);
Record ProtocolRecord(const Protocol& protocol, const std::string& timer);
Record EnvironmentRecord(const Device& device, const std::optional<std::string>& host);

// Returns the job's shared records, and one run that refers to them and has no outcome yet. That is
// enough to ask whether the job has been done before.
Batch StartBatch(const Job& job, const Provenance& provenance);

// Puts that run under the job's protocol. On a GPU, runs that are not gated have one of their own.
void SetProtocol(const Job& job, bool is_gated, Batch& batch);

// Gives that run its status, timing, roofline, raw samples, log and seat. Its interval allows for
// the drift that the machine's past shows.
void CompleteBatch(const Job& job, const Evaluation& evaluation, const store::MachinePast& past,
                   Time observed_at, Batch& batch);

}  // namespace kerneldb::engine
