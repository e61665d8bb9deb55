// A worker's requests, written out beforehand, for a debugger or a profiler to run it on.
//
// Such a worker is one plain process. It is not forked, confined or stopped, and has no handlers
// for signals. Its inputs cannot change between its calls, so it is neither probed nor timed.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/worker/client.h"

namespace kerneldb::engine {

class Script {
 public:
  // The inputs have been drawn, and the outputs poisoned. `tensors` must outlast the process. It is
  // called so many times, and a GPU's profiler is switched on for the last.
  void Add(const Sizes& sizes, const std::string& arguments, const Tensors& tensors, int threads,
           int calls);

  // Returns the command that runs `worker` on the script, with the words of `tool` in front.
  CommandLine Under(const std::vector<std::string>& tool, CommandLine worker) const;

  // Afterwards, throws a Failure if it reported one, or ended before it had torn down the workload
  // with this number. Returns the implementation's reason, if it declined that.
  std::optional<std::string> OutcomeOf(size_t workload) const;

 private:
  TemporaryFolder folder_;
  std::vector<Json> requests_ = {{{"do", "load"}, {"id", 0}}};
  std::vector<const Tensors*> workloads_;
};

}  // namespace kerneldb::engine
