// Times a device's yardstick between a sitting's turns, often enough to see what the entrants see.
//
// A shared machine's ceilings move by the second: its bandwidth may be 47 GB/s now and 72 GB/s a
// moment later. A typical time over the best ceiling would then say more about luck than about the
// kernel. So each sample is set against the passes just before and after it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/device/device.h"
#include "engine/measure/sampler.h"

namespace kerneldb::engine {

class YardstickLog {
 public:
  // Where brief sittings follow each other closely, each counts the passes of the last second or
  // two.
  explicit YardstickLog(Device& device);

  bool TimeIfDue();
  // Takes the last passes, and returns the median times with the best speeds. Returns nothing if
  // the device has no yardstick.
  std::optional<YardstickPass> Finish();

  std::span<const YardstickPass> passes() const { return passes_; }

 private:
  void Note(const YardstickPass& pass);

  Device& device_;
  double due_ = 0;
  std::vector<YardstickPass> passes_;
};

// Returns the ceilings at which the samples' median time does as much as the machine typically
// could have done during a sample. There must be a pass, and they are in order.
Ceilings CeilingsDuring(const Samples& samples, std::span<const YardstickPass> passes);

}  // namespace kerneldb::engine
