// An implementation that is about to be run.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/device/device.h"
#include "engine/operation/operation.h"

namespace kerneldb::engine {

// What its record is made from.
struct Identity {
  std::string entrant;
  std::string project;
  std::string language;
  std::string interface = "kerneldb_v1";
  std::optional<std::string> commit;
  std::vector<SourceFile> files;  // The main file first.
  bool is_binary = false;         // The one file identifies it, but is not stored.
  std::string flags;
  std::map<std::string, std::string> tools;  // The compiler's and libraries' versions.
  std::optional<int64_t> sample;             // Of a campaign.
};

// Throws an Error unless the files around `main` are still what the record will say.
void RequireUnchanged(const Path& main, const Identity& identity);

class Candidate {
 public:
  struct Built {
    Command worker;
    std::string log;
    std::optional<double> timeout_seconds;  // In place of the usual default.
    bool keeps_outputs = false;             // In memory of its own, from where we may fetch them.
    std::shared_ptr<TemporaryFolder> scratch;  // For as long as the worker is in use.
  };

  virtual ~Candidate() = default;

  virtual const Identity& identity() const = 0;
  virtual std::string device_kind() const = 0;
  // Compiles it, the first time only. Throws a Failure each time if that fails.
  virtual Built Build(const Device& device) = 0;
};

using Candidates = std::vector<std::shared_ptr<Candidate>>;

// For every kind of device, by name.
Candidates BuiltInCandidates(const Operation& operation);

struct KernelOptions {
  std::optional<std::string> name;
  std::optional<std::string> project;
  std::vector<std::string> flags;
  // Each macro's values, in the order given. A macro with none is defined without a value.
  std::vector<std::pair<std::string, std::vector<std::string>>> defines;
};

// A user's source file or library: one candidate for each combination of the macros' values.
Candidates KernelCandidates(const Path& file, const KernelOptions& options);

}  // namespace kerneldb::engine
