// What the readers of KernelBench's two kinds of file share: the statistics of its harness, and the
// guesses at what its files leave unsaid, which is the precision, the GPU and the problems' sizes.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/import/importer.h"
#include "db/kernelbench/problem.h"

namespace kerneldb {

// Returns "Modal" or "Lambda Labs", for the two hosts whose timings KernelBench publishes.
std::optional<std::string> PublishedHostTitle(std::string_view host);

// The record that is returned lasts until the next call.
const Record& HostEnvironment(const std::string& host, std::string_view gpu, ImportState& state);

// {mean, std, min, max, num_trials}, in milliseconds.
struct TimingStats {
  std::optional<double> mean, deviation, minimum, maximum, trials;

  static TimingStats Read(const Json& entry);

  // Returns why the figures cannot be a measurement, if they cannot.
  std::optional<std::string> Fault() const;

  // Sets the spec's sourceNative.metrics and, unless there is a Fault, its timing and measurements.
  void AddTo(RunSpec& spec) const;
};

// Returns --dtype, or else assumes fp32.
std::string PrecisionOf(const ImportFile& file);

// Given how many entries name each GPU, returns the one on which those that name none ran.
std::string UsualGpu(const std::map<std::string, int64_t>& counts, const ImportFile& file);

// An entry that failed names no GPU, but must share an environment with the result that it unranks.
template <class Entry>
void FillInGpus(std::vector<Entry>& entries, const ImportFile& file) {
  std::map<std::string, int64_t> counts;
  for (const Entry& entry : entries) {
    if (!entry.gpu.empty()) ++counts[entry.gpu];
  }
  const std::string usual = UsualGpu(counts, file);
  for (Entry& entry : entries) {
    if (entry.gpu.empty()) entry.gpu = usual;
  }
}

struct TimedProblem {
  kernelbench::ProblemFile problem;
  std::optional<double> milliseconds;
};

// Finds the level and file of the problem with this number in --problems, or else in the catalog.
kernelbench::ProblemFile ProblemNumbered(int64_t level, int64_t number, const Options& options);

// Given each problem's level and file, fills in its module from --problems, or else the catalog.
// Where there is none, or the times cannot be of the pinned sizes, it warns and leaves it out.
void IdentifyProblems(std::span<TimedProblem> entries, std::string_view dtype,
                      const ImportFile& file);

}  // namespace kerneldb
