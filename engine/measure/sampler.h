// The timing protocols: how long to warm up, when to stop sampling, and whether the result is
// noisy.
//
// Nothing here knows of workers or real clocks. They lie behind Subject, so the rules are tested
// with a fake kernel on a clock that only it moves.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/statistics.h"
#include "engine/device/device.h"

namespace kerneldb::engine {

struct Samples {
  std::vector<double> nanoseconds;  // Per call, in the order taken.
  int calls_per_sample = 1;
  int dropped = 0;
};

struct Protocol {
  enum Kind { kDefault, kKernelBench };
  Kind kind = kDefault;
  bool cold = true;

  std::string_view Statistic() const { return kind == kDefault ? "median" : "mean"; }
  const Estimate& Primary(const Summary& summary) const {
    return kind == kDefault ? summary.median : summary.mean;
  }
  double Value(const Samples& samples) const {
    return Primary(Summarize(samples.nanoseconds)).value;
  }
};

// From this size of its tensors on, a workload is given longer: to be sampled, and for a call.
inline constexpr double kLargeWorkloadBytes = 64e6;

inline constexpr int kKernelBenchWarmUps = 5;
inline constexpr int kKernelBenchSamples = 100;

// What is being timed, and the wall clock.
class Subject {
 public:
  virtual ~Subject() = default;
  virtual double Now() = 0;  // In seconds.
  // Makes one call on fresh inputs, and returns its nanoseconds.
  virtual double WarmUp() = 0;
  // Makes `calls` calls on fresh inputs, and returns the nanoseconds for each, or nothing if they
  // were disturbed.
  virtual std::optional<double> Sample(int calls) = 0;
};

struct StoppingRule {
  size_t enough;     // Samples after which precision may end the sampling.
  double precision;  // Of the median, as Estimate::Uncertainty.
  double seconds;    // Wall time that ends it regardless,
  size_t fewest;     // but not before this many samples.

  static StoppingRule For(const Protocol& protocol, double workload_bytes);
  bool Done(std::span<const double> sorted, double elapsed_seconds) const;
};

// Returns the quickest call's nanoseconds.
double WarmUp(const Protocol& protocol, const StoppingRule& rule, Subject& subject);

// Warms up, then samples.
Samples Collect(const Protocol& protocol, const StoppingRule& rule, Subject& subject);

struct NoiseClues {
  double queued_share = 0;  // Of the samples, those in which threads lacked a processor.
  bool oversubscribed = false;
  std::span<const NoiseSource> standing;  // What the machine suffers from, the likeliest first.
};

// Says why a timing is imprecise, and what to do about it. Returns nothing if the timing is good.
std::optional<std::string> NoiseWarning(const Protocol& protocol, const Samples& samples,
                                        const NoiseClues& clues);

}  // namespace kerneldb::engine
