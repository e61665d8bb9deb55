// The timing protocols: how long to warm up, and when to stop sampling.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/timing/statistics.h"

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
  // One call on fresh inputs. Returns its nanoseconds.
  virtual double WarmUp() = 0;
  // The nanoseconds per call of `calls` calls on fresh inputs, or nothing if that was disturbed.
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

}  // namespace kerneldb::engine
