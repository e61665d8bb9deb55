// A Python problem's inputs and expected values, from the reference process.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/torch/reference.h"

namespace kerneldb::engine {

// A file that the reference process reads by its path.
struct PythonProblem {
  Path path;
  std::string content;
  std::shared_ptr<Reference> reference;

  // The start of a request. Throws an Error if the file is no longer what the records will say.
  Json Request(const char* verb, const Sizes& sizes) const;
};

// An element's scale, which the relative tolerance multiplies, is its magnitude and its output's
// floor.
std::shared_ptr<Oracle> MakePythonOracle(std::shared_ptr<const PythonProblem> problem,
                                         const Workload& workload, std::vector<double> floors);

}  // namespace kerneldb::engine
