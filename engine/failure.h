#pragma once

#include <string>

#include "db/model/run.h"

namespace kerneldb::engine {

// Thrown when an implementation fails. It becomes a run with this status, and the others go on.
struct Failure {
  Status status;
  std::string message;
  std::string log;  // Where that is not the worker's: a compiler's output.
};

}  // namespace kerneldb::engine
