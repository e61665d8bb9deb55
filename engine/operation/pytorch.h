// Operations that are KernelBench-style files, with Model, get_inputs and get_init_inputs, and the
// loading of all whose reference is in Python.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/containers.h"
#include "engine/operation/python_reference.h"
#include "engine/worker/interpreter.h"

namespace kerneldb::engine {

// What decides a problem's identity, besides its file.
struct ProblemNaming {
  std::optional<int64_t> level;  // Without it, a folder named like "level2" gives it.
  // Identifies the problem by the exact bytes of its one file: the files that it imports do not
  // count, and a copy of a KernelBench problem with CRLF is not that problem. Only `rerun` sets it,
  // to repeat the runs of operations that a database holds under such an identity.
  bool is_bytes_alone = false;
};

// Loads problems, and remembers them for as long as their files stay the same. Those with the same
// setup share a ReferenceProcess, which ends with the last of their operations.
class PythonProblems {
 public:
  // An operation's parameters are its file's constants. Their small values have to be searched for,
  // which is done only if `find_small`. Throws an Error if the problem does not run.
  std::shared_ptr<const Operation> Load(const Path& file, const TorchSetup& setup, bool find_small,
                                        ProblemNaming naming);

 private:
  // Both are kept by the text of all that they were made from.
  std::map<std::string, std::weak_ptr<ReferenceProcess>> processes_;
  Memo<std::string, std::shared_ptr<const Operation>, 1024> operations_;
};

}  // namespace kerneldb::engine
