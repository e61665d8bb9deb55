// How one worker's calls are made and judged. The rules that a run is under decide which it has.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "engine/measure/known_answer.h"

namespace kerneldb::engine {

// Its methods throw a Failure when the implementation fails.
class Examiner {
 public:
  virtual ~Examiner() = default;

  // Makes the calls that come before any is timed. `known` is shared by the workload's jobs.
  virtual void Qualify(std::unique_ptr<KnownAnswer>& known, bool will_be_timed) = 0;
  // These are Subject's, which sampler.h describes.
  virtual double WarmUp() = 0;
  virtual std::optional<double> Sample(int calls) = 0;
  virtual int CallsSoFar() const { return 0; }
  // Compares the latest call, unless that has been done. No other worker may have run since.
  virtual void CompareLatest() {}
  // Makes the calls that come after the last timed one.
  virtual void Conclude() {}

  // Returns, for each sample, the share of its time in which a thread lacked a processor.
  virtual std::span<const double> waiting_shares() const { return {}; }
  // Whether a GPU's gate held the timed calls back until the host had queued them.
  virtual bool is_gated() const { return false; }
  // From now on its timed calls count the host's launches.
  virtual void ForgoGate() {}
  // Whether several calls, and all so far, gave the very same outputs.
  virtual bool HasConstantOutputs() const { return false; }
};

}  // namespace kerneldb::engine
