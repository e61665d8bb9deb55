// One worker's calls on one workload. Every call gets new input values and poisoned outputs.
// Whether it is compared with the reference is decided after it, where the kernel cannot see.
//
// Probes, which are calls on inputs that expose mistakes, come before the timed calls, among them
// at random, and after them. They are never samples.
//
// One seed decides a call's inputs, and the order in which its slices are compared. A failure's
// message gives it. No timed call uses a seed that was asked for, so its inputs cannot be foreseen.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <random>
#include <string>

#include "engine/measure/audit.h"
#include "engine/measure/examiner.h"
#include "engine/measure/judge.h"
#include "engine/worker/client.h"

namespace kerneldb::engine {

class Examination : public Examiner {
 public:
  struct Setup {
    const Job& job;
    Worker& worker;  // Already set up with the tensors.
    Judge& judge;
    const Tensors& tensors;
    bool cold;
    std::string place;  // For messages: "the small case".
    std::function<void(int call)> on_call = [](int) {};
    bool follows_other_constants = false;  // It has just been right with those, at this size.
    AnswerBook* book = nullptr;            // That of the workload's other entrants, if it has any.
  };
  explicit Examination(Setup setup) : setup_(std::move(setup)) {}

  // Makes one call on the `check` inputs, and compares every element. The first such call takes
  // the job's seed, if that is of such inputs.
  void CheckInFull();
  // Makes a call or two, after a set-up that serves only to show the kernel other constants.
  void Rehearse();
  // Makes one call of each pattern and, if calls are cheap, enough more to meet a fault that comes
  // and goes. Where none will be timed, they need not be so cheap.
  void Qualify(std::unique_ptr<KnownAnswer>& known, bool will_be_timed) override;
  double WarmUp() override;
  std::optional<double> Sample(int calls) override;
  int CallsSoFar() const override { return calls_; }
  void CompareLatest() override;
  void Conclude() override;

  std::span<const double> waiting_shares() const override { return waiting_shares_; }
  bool is_gated() const override { return setup_.job.MayBeGated() && can_be_gated_; }
  void ForgoGate() override { can_be_gated_ = false; }
  bool HasConstantOutputs() const override { return calls_ >= 3 && outputs_hash_; }

 private:
  enum class Caches { kAsTheyAre, kPrepared };

  uint64_t NewSeed(Pattern pattern);
  uint64_t CheckSeed(Pattern pattern);  // For a call that is not timed.
  bool CanReplay() const;
  void Replay();
  std::optional<Pattern> RandomProbe();
  void Check(uint64_t seed, const Effort& effort, Caches caches = Caches::kAsTheyAre);
  void CheckEveryElement(std::unique_ptr<KnownAnswer>& known);
  void RepeatIfWithin(double seconds);
  void Repeat(int64_t calls, double seconds);
  void MaybeProbe();
  void Probe(Pattern pattern);
  CallTimes Call(uint64_t seed, int count, Caches caches, bool gated);
  double Vigilance() const;
  void NoteDisturbance(Disturbance disturbance);
  void WatchForConstantOutputs();
  ClockAudit::Overhead MeasureOverhead() const;
  void SpotCheck(double nanoseconds);
  void Compare(const Effort& effort, AnswerBook* book = nullptr);
  void RejectIf(const std::optional<std::string>& fault);
  [[noreturn]] void Reject(Status status, const std::string& fault);
  std::string InLatestCall(const std::string& fault) const;

  Setup setup_;
  std::optional<ClockAudit> audit_;
  std::mt19937_64 random_{std::random_device()()};
  int calls_ = 0;
  bool can_be_gated_ = true;
  Disturbance disturbance_ = Disturbance::kNone;  // Of the latest call,
  int disturbed_in_a_row_ = 0;                    // and of so many up to it.
  uint64_t latest_seed_ = 0;
  std::optional<uint64_t> outputs_hash_;  // Until they first differ.
  double quickest_compared_ = INFINITY;   // Nanoseconds.
  // These are in seconds.
  double call_seconds_ = INFINITY;  // Of the quickest call, with the drawing of its inputs.
  double spot_check_credit_ = 0;
  double spot_check_seconds_ = 0;
  double probe_credit_ = 0;
  std::vector<double> waiting_shares_;
};

}  // namespace kerneldb::engine
