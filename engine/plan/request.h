// What is to be run, as plain data.
//
// A Request is all that `kerneldb run` and `kerneldb check` know, so any program can ask for what
// they can. It holds no callback, handle or open file, and so can be stored, or sent to another
// process, as JSON. Its members there have the names of the flags, with `_` for `-`, and so an
// error that names a flag names the member too.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/trace/files.h"
#include "engine/build/runnable.h"
#include "engine/measure/sampler.h"

namespace kerneldb::engine {

// With this, `against` names a commit: "git:HEAD~1".
inline constexpr std::string_view kGitPrefix = "git:";

// One machine's share of a sweep. Every job is in exactly one of the shares.
struct Shard {
  int64_t number = 1;  // From 1 to `count`.
  int64_t count = 1;
};

struct Request {
  enum Size { kFull, kSmall };

  // What is computed. With none of these three, it is every built-in operation.
  std::vector<std::string> operations;  // "op"
  std::optional<Path> problem;
  std::optional<Path> problems;  // A folder of KernelBench problems.
  std::optional<int64_t> level;  // Which of those are run; or that of `problem`, for its score.
  Size size = kFull;
  std::map<std::string, std::vector<double>> sweeps;  // "set": every combination is run.
  std::optional<Path> shapes;                         // A file with a workload on each line.
  std::optional<trace::WorkloadLine> line;  // A rerun gives this in its place. JSON does not.
  bool constant_weights = false;
  Precision precision;  // "dtype" and "tf32"

  // Who computes it. With none of these four, it is every built-in implementation for the device.
  std::vector<std::string> implementations;  // "impl"
  std::vector<Path> kernels;                 // "kernel"
  // "kernel_words": for each of the first kernels, its further sources, flags and --name=NAME.
  std::vector<std::vector<std::string>> kernel_words;
  std::vector<Path> modules;            // "module"
  std::optional<Path> campaign_folder;  // "modules": the samples for `problems`.
  std::optional<std::string> name;
  std::optional<std::string> project;
  std::vector<std::string> compiler_flags;  // "cflags": one word each.
  std::vector<Macro> defines;               // "define"

  // What they are set against, as against.h describes.
  std::optional<std::string> against;
  bool trust_source = false;  // It may be stored source that the user has never run.

  // Where and how.
  std::optional<std::string> python;
  std::optional<std::string> device;
  std::optional<int> threads;
  std::vector<int> more_threads;          // Each workload is run with each of these counts too.
  Protocol protocol;                      // "protocol", "cache" and "rules"
  std::optional<double> timeout_seconds;  // "timeout"
  std::optional<double> most_megabytes;   // "max_memory": a kernel's own, beside the tensors.
  std::optional<int64_t> seed;  // That of the inputs of the first checks, from a failure's message.
  Shard shard;

  // What is noted about the runs.
  std::optional<std::string> host;
  std::optional<std::string> campaign;
  std::map<std::string, std::string> labels;  // "label"
  std::optional<int64_t> sample;      // Which of a campaign's attempts at the problem it is.
  std::optional<std::string> parent;  // The run whose implementation it was derived from.
  bool trial = false;
  bool resume = false;  // Skip the jobs that are on record already.

  bool profile = false;  // Keep a profile with each run that passes.

  // Only check the kernels, and record nothing. The others go with this.
  bool check = false;
  std::optional<Path> stored_case;  // "case"
  std::optional<Path> output;       // Receives the last job's first output, as .npy.
  bool sanitize = false;
  std::vector<std::string> under;  // The words of a tool, which is to run each worker.

  // Returns `threads`, which may have no value, and then `more_threads`.
  std::vector<std::optional<int>> ThreadCounts() const;
  // Returns `campaign`, or else the name of `campaign_folder`.
  std::optional<std::string> CampaignName() const;
};

// Throws a UsageError if a value is out of range, or if members do not go together.
void Validate(const Request& request);

std::string ToJson(const Request& request);
// A member that is left out has its default. Throws a UsageError for one that is unknown or of the
// wrong type, so that a misspelt option cannot be silently ignored.
Request ParseRequest(std::string_view json);

}  // namespace kerneldb::engine
