// A level of KernelBench problems, and the modules that were generated for them.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "engine/plan.h"

namespace kerneldb::engine {

class Campaign {
 public:
  // Loads the request's `problems`. One that does not load is left out, with a warning.
  explicit Campaign(const Request& request);

  // By number.
  const std::vector<std::shared_ptr<const Operation>>& operations() const { return operations_; }
  // By sample, each an entrant "campaign/sample".
  Candidates SamplesFor(const Operation& operation) const;

 private:
  const Request& request_;
  std::vector<std::shared_ptr<const Operation>> operations_;
  std::map<const Operation*, std::map<int64_t, Path>> samples_;
};

}  // namespace kerneldb::engine
