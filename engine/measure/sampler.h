// The timing protocols: how entrants take turns, how long they warm up, and when they stop.
//
// In each round every entrant that is still there takes one turn, in a new random order. Whatever
// slows the machine for a while then slows all of them, and cancels in the ratio of two turns of
// one round. An entrant leaves early once its ratios are settled, and stays beyond its own time
// only while one of them is still in doubt.
//
// Nothing here knows of workers or real clocks. They lie behind Subject, so the rules are tested
// with fake kernels on a clock that only they move.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <span>
#include <string_view>
#include <vector>

#include "base/statistics.h"
#include "db/model/sitting.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {

struct Samples {
  std::vector<double> nanoseconds;  // Per call, in the order taken.
  std::vector<double> ends;         // When each was over, by its Subject's clock.
  int calls_per_sample = 1;
  int dropped = 0;
  // The value of each of its turns. It had one in every round from `first_round` until it left.
  std::vector<double> turns;
  size_t first_round = 0;
};

struct Protocol {
  enum Kind { kDefault, kKernelBench };
  enum Rules { kStrict, kUpstream };  // The second is for kKernelBench alone. See upstream.h.
  Kind kind = kDefault;
  bool cold = true;
  Rules rules = kStrict;

  bool operator==(const Protocol&) const = default;

  std::string_view Statistic() const { return kind == kDefault ? "median" : "mean"; }
  const Estimate& Primary(const Summary& summary) const {
    return kind == kDefault ? summary.median : summary.mean;
  }
  double Value(std::span<const double> nanoseconds) const {
    return Primary(Summarize(nanoseconds)).value;
  }
  // Returns the time of `a` over that of `b`, unless they met in too few rounds.
  std::optional<Estimate> Ratio(const Samples& a, const Samples& b) const;
};

// From this size of its tensors on, a workload is given longer: to be sampled, and for a call.
inline constexpr double kLargeWorkloadBytes = 64e6;

inline constexpr int kKernelBenchWarmUps = 5;
inline constexpr int kKernelBenchSamples = 100;

// What is being timed, and the wall clock. A method throws a Failure if the kernel fails.
class Subject {
 public:
  virtual ~Subject() = default;
  virtual double Now() = 0;  // In seconds.

  // Calls are made only between these two. After its last turn, the tensors go to other subjects
  // and it is asked for nothing more.
  virtual void BeginTurn() {}
  virtual void EndTurn(bool /*is_last*/) {}

  // Makes one call on fresh inputs, and returns its nanoseconds.
  virtual double WarmUp() = 0;
  // Makes `calls` calls on fresh inputs, and returns the nanoseconds for each, or nothing if they
  // were disturbed.
  virtual std::optional<double> Sample(int calls) = 0;

  // Returns how many calls its worker has made at this size, as in checks. They have warmed it too.
  virtual int CallsSoFar() const { return 0; }
  // Whether a call leaves its inputs as they were, so that a sample may have several.
  virtual bool CanRepeatCalls() const { return true; }

  // Is told of a Failure that one of its methods threw. It then has no more turns.
  virtual void Fail(const Failure& failure) = 0;
};

struct StoppingRule {
  size_t enough;                // Samples after which precision may end an entrant's sampling.
  double precision;             // Of a median, as Estimate::Uncertainty.
  double seconds;               // The wall time of its own turns that ends it regardless,
  size_t fewest;                // but not before this many turns.
  double overtime_seconds = 0;  // For all the entrants together, while a ratio is in doubt.
  double widest_arm = 0.03;     // Of a ratio near 1 that is not in doubt.
  size_t ample_rounds = 30;     // For a ratio whose whole interval is over 10% from 1.
  // Each turn starts a new worker, so turns are few and long, and each has its own warm-up.
  bool restarts = false;

  static StoppingRule For(const Protocol& protocol, double workload_bytes);
  StoppingRule WithRestarts() const;
  // For `run --against`, where the ratio is all that was asked for, and is worth a longer wait.
  StoppingRule ForVerdicts() const;

  // Whether a ratio could still be either no difference or one of a few per cent.
  bool IsInDoubt(const Estimate& ratio) const;
  // Whether more rounds would add little to a ratio. Once an entrant has had half of its time, it
  // is enough that the ratio is not in doubt. For a gap of over 10%, `ample_rounds` do too.
  bool IsSettled(const Estimate& ratio, double elapsed_seconds, size_t rounds) const;
};

// Returns the quickest call's nanoseconds.
double WarmUp(const Protocol& protocol, const StoppingRule& rule, Subject& subject);

// Warms the subjects up, and then samples them in rounds. Returns the samples of each, or nothing
// for one that failed. `between_turns` may use the machine, and returns whether it did.
std::vector<std::optional<Samples>> TimeInTurns(const Protocol& protocol, const StoppingRule& rule,
                                                std::span<Subject* const> subjects,
                                                std::mt19937_64& random,
                                                const std::function<bool()>& between_turns);

// The samples of one seat of a heat.
struct SeatSamples {
  int64_t number;
  const Samples& samples;
};

// Returns the ratios of `own` to the lower seats of its heat.
std::vector<PairedRatio> RatiosToLowerSeats(const Protocol& protocol, const SeatSamples& own,
                                            std::span<const SeatSamples> heat);

}  // namespace kerneldb::engine
