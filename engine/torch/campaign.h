// A level of KernelBench problems, and the modules that were generated for them.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "engine/implementation/implementation.h"
#include "engine/request.h"

namespace kerneldb::engine {

class Campaign {
 public:
  // Loads the request's `problems`. One that does not load is left out, with a warning.
  explicit Campaign(const Request& request);

  // By number.
  const Operations& operations() const { return operations_; }
  // By sample, each an entrant "campaign/sample".
  Implementations SamplesFor(const Operation& operation) const;

 private:
  const Request& request_;
  Operations operations_;
  std::map<const Operation*, std::map<int64_t, Path>> samples_;
};

}  // namespace kerneldb::engine
