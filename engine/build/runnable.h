// An implementation that is about to be run, whatever it is written in.
//
// A Runnable knows its identity from the start, so that a job can be refused, skipped or dealt to a
// shard without compiling anything. It is built only when its turn comes, and a kernel that does
// not compile is then a run that failed, like any other.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/build/sources.h"
#include "engine/device/device.h"
#include "engine/worker/interpreter.h"

namespace kerneldb::engine {

class Runnable {
 public:
  struct Built {
    CommandLine worker;
    std::string log;
    std::optional<double> timeout_seconds;     // In place of the usual default.
    bool keeps_outputs = false;                // In memory of its own, where we may fetch them.
    std::shared_ptr<TemporaryFolder> scratch;  // For as long as the worker is in use.
  };

  virtual ~Runnable() = default;

  virtual const Identity& identity() const = 0;
  virtual std::string device_kind() const = 0;

  // Compiles it, the first time only. Throws a Failure each time if that fails, and an Error if its
  // files are no longer those that its identity names.
  virtual Built Build(const Device& device) = 0;
};

using Runnables = std::vector<std::shared_ptr<Runnable>>;

// These return the same code under another identity. The second is for a copy in a temporary
// folder, which is given the commit and the flags that it had where it came from. Its worker gets
// the environment `variables` that it needs there.
std::shared_ptr<Runnable> WithEntrant(std::shared_ptr<Runnable> runnable, std::string entrant);
std::shared_ptr<Runnable> WithOrigin(std::shared_ptr<Runnable> copy,
                                     std::optional<std::string> commit, std::string flags,
                                     std::map<std::string, std::string> variables = {});

// native.cc: shared libraries, and sources that are compiled into one.

// Returns those in a built-in operation's folder, for every kind of device, by name.
Runnables BuiltInImplementations(const Path& folder);

// A macro that is defined with each of its values in turn. One without values is simply defined.
struct Macro {
  std::string name;
  std::vector<std::string> values;
};

struct KernelOptions {
  Naming naming;
  std::vector<std::string> flags;
  std::vector<Macro> defines;
  bool is_debugged = false;  // It is built with all its symbols,
  bool sanitizes = false;    // and on the CPU with the sanitizers.
};

// Takes a user's source file or library, and returns one for each combination of the macros'
// values.
Runnables KernelImplementations(const Path& file, const KernelOptions& options, Probes& probes);

// modules.cc: PyTorch modules. `model` is the file that defines the operation as a Model.

inline constexpr std::array<const char*, 2> kTorchModes = {"torch-eager", "torch-compile"};

// Returns the one of kTorchModes that a flag, or an entrant's name such as "PyTorch eager", means.
std::optional<std::string> TorchModeNamed(std::string_view name);

// Returns the operation's own Model, run in one of kTorchModes.
std::shared_ptr<Runnable> TorchImplementation(const Path& model, const std::string& mode,
                                              const TorchSetup& setup);

// Returns the ModelNew in a user's file. For a definition it may be the function `run` instead, or
// the file may be a solution's JSON.
std::shared_ptr<Runnable> ModuleImplementation(const std::optional<Path>& model, const Path& file,
                                               const Naming& naming, const TorchSetup& setup);

}  // namespace kerneldb::engine
