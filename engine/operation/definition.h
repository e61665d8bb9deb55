// Operations that are definitions of FlashInfer-Bench or SOL-ExecBench.
#pragma once

#include "engine/operation/python_reference.h"

namespace kerneldb::engine {

inline bool IsDefinition(const Path& problem) { return problem.extension() == ".json"; }
inline bool HasPythonReference(const Path& problem) {
  return problem.extension() == ".py" || IsDefinition(problem);
}

// The scalar by which a workload's record gives the most that any element may be off.
inline constexpr const char* kErrorCapScalar = "max_error_cap";

// Its parameters are its variable axes and its scalars, which have no values of their own. Throws
// an Error if the file is no definition. None of its code is run before a workload is asked for.
std::shared_ptr<const Operation> LoadDefinition(PythonProblem problem, bool allows_tf32);

}  // namespace kerneldb::engine
