// One implementation's calls on one workload. Every call gets new input values and poisoned
// outputs. Whether it is compared with the reference is decided after it, where the kernel cannot
// see.
#pragma once

#include <cmath>
#include <functional>
#include <random>
#include <string>

#include "engine/device/device.h"
#include "engine/measure/audit.h"
#include "engine/measure/comparison.h"
#include "engine/worker/client.h"

namespace kerneldb::engine {

// Its methods throw a Failure when the implementation fails.
class Examination {
 public:
  struct Setup {
    Worker& worker;  // Already set up with the tensors.
    Device& device;
    const Workload& workload;
    const Tensors& tensors;
    bool cold;
    std::string place;  // For messages: "the small case".
    // Receives the largest errors seen, and after a mismatch the share of values that matched.
    Correctness& correctness;
    std::function<void(int call)> on_call = [](int) {};
  };
  explicit Examination(Setup setup) : setup_(std::move(setup)) {}

  // Makes one call, and compares every element.
  void CheckInFull();
  // Makes one call, and compares as many slices as a second or two allow.
  void CheckThoroughly(Draw draw, const Tolerance& tolerance);

  // These are Subject's, which sampler.h describes.
  double WarmUp();
  std::optional<double> Sample(int calls);
  // Compares the latest call, unless that has been done. No other worker may have run since.
  void Finish();

  // Returns, for each sample, the share of its time in which a thread lacked a processor.
  const std::vector<double>& waiting_shares() const { return waiting_shares_; }

 private:
  enum class Caches { kAsTheyAre, kPrepared };

  CallTimes Call(Draw draw, int count, Caches caches);
  ClockAudit::Overhead MeasureOverhead() const;
  void SpotCheck(double nanoseconds);
  void Compare(const Tolerance& tolerance, const Effort& effort);
  void Judge(const Comparison& comparison);
  void RejectNans();
  [[noreturn]] void Reject(Status status, const std::string& fault);
  std::string InLatestCall(const std::string& fault) const;

  Setup setup_;
  std::optional<ClockAudit> audit_;
  std::mt19937_64 random_{std::random_device()()};
  int calls_ = 0;
  bool latest_is_compared_ = true;
  double quickest_compared_ = INFINITY;  // Nanoseconds.
  double spot_check_credit_ = 0;         // Seconds.
  double spot_check_seconds_ = 0;
  std::vector<double> waiting_shares_;
};

}  // namespace kerneldb::engine
