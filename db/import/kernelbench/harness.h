// The records of KernelBench's timing harness, which baselines and evaluations share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "db/model/record.h"
#include "db/model/run.h"

namespace kerneldb::kernelbench {

const Record& TimingProtocol();
Source BaselineSource();

// "Modal" or "Lambda Labs", for the two hosts whose timings KernelBench publishes.
std::optional<std::string> PublishedHostTitle(std::string_view host);
// It lasts until the next call.
const Record& HostEnvironment(const std::string& host, std::string_view gpu);

// {mean, std, min, max, num_trials}, in milliseconds.
struct TimingStats {
  std::optional<double> mean, deviation, minimum, maximum, trials;

  static TimingStats Read(const Json& entry);

  // Why the figures cannot be a measurement, if they cannot.
  std::optional<std::string> Fault() const;
  // Sets the spec's sourceNative.metrics and, unless there is a Fault, its timing and measurements.
  void AddTo(RunSpec& spec) const;
};

}  // namespace kerneldb::kernelbench
