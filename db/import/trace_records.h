// The records of a trace of FlashInfer-Bench or SOL-ExecBench, made as KernelIndex makes them.
//
// Every name and word here is hashed. With them, a trace of one's own is in the comparison group of
// the public ones, and a public one has the digest that KernelIndex publishes. Each function throws
// an Error if its record would not satisfy the schemas.
#pragma once

#include <optional>
#include <string>

#include "db/model/run.h"
#include "db/trace/files.h"

namespace kerneldb {

// The comparator of every workload and run, FlashInfer's too.
inline constexpr const char* kTraceComparator = "sol_execbench_eval";

struct TraceHarness {
  Source source;
  Record protocol;
};
const TraceHarness& FlashInferHarness();
const TraceHarness& SolHarness();

// KernelIndex hashes neither a definition's name nor its code. `code` is the digest of its file,
// for one that must be told from another with the same axes and tensors.
Record TracedOperation(const trace::Definition& definition, const std::optional<Digest>& code);

// `workload` is that member of a trace's line. Without the definition, its tensors are unknown.
// KernelIndex leaves out its boolean scalars and which tensors it loads, so one workload would hide
// the failure of another. They are hashed unless it `is_published`.
Record TracedWorkload(const Json& workload, const trace::Definition* definition,
                      const Record& operation, bool is_published);

Record TracedEnvironment(const Json& environment, const std::optional<std::string>& host);

// Returns a solution of FlashInfer's public data set. Only its entry point's file is hashed, so
// `text`, the whole solution, is given for one that must be told from another with the same file.
Implementation PublishedSolution(const Json& solution, const std::string& revision,
                                 const trace::Definition& definition, const Record& operation,
                                 std::optional<std::string_view> text);

}  // namespace kerneldb
