// The workloads that `--shapes`, `--set` and `--size` ask for.
#pragma once

#include <string_view>
#include <vector>

#include "engine/operation/operation.h"
#include "engine/plan/request.h"

namespace kerneldb::engine {

// Takes CSV with a header, or JSON Lines: flat objects, or the workloads of FlashInfer-Bench and
// SOL-ExecBench. A column that has no number at all, such as a layer's name, gives NaN. Throws
// an Error that names the line.
std::vector<trace::WorkloadLine> ParseShapes(std::string_view text, const std::string& name);

// A stored input's path starts at the root of its data set, which is some folder above `file`.
void FindStoredInputs(const Path& file, trace::WorkloadLine& line);

using Sweeps = decltype(Request::sweeps);

struct AskedWorkload {
  Sizes sizes;
  trace::WorkloadLine line;
};

// Returns each once, in the order of the lines. Without any file of shapes, there is one empty
// line. If lines have all the values that `sweeps` give for a name, only those lines are taken;
// otherwise each line takes each of the values.
std::vector<AskedWorkload> AskedWorkloads(const Operation& operation, const Request& request,
                                          const Sweeps& sweeps,
                                          const std::function<void(const std::string&)>& warn);

}  // namespace kerneldb::engine
