// An implementation that is about to be run.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/device/device.h"
#include "engine/implementation/identity.h"
#include "engine/system/folders.h"

namespace kerneldb::engine {

class Implementation {
 public:
  struct Built {
    Command worker;
    std::string log;
    std::optional<double> timeout_seconds;  // In place of the usual default.
    bool keeps_outputs = false;             // In memory of its own, from where we may fetch them.
    std::shared_ptr<TemporaryFolder> scratch;  // For as long as the worker is in use.
  };

  virtual ~Implementation() = default;

  virtual const Identity& identity() const = 0;
  virtual std::string device_kind() const = 0;
  // Compiles it, the first time only. Throws a Failure each time if that fails.
  virtual Built Build(const Device& device) = 0;
};

using Implementations = std::vector<std::shared_ptr<Implementation>>;

}  // namespace kerneldb::engine
