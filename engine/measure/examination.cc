#include "engine/measure/examination.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "base/time.h"
#include "engine/worker/failure.h"

namespace kerneldb::engine {
namespace {

// How long the reference gets for the first call of each pattern, and for all of the elements.
constexpr double kCheckSeconds = 0.4;
constexpr double kProbeSeconds = 0.3;
// Where calls are cheap, this many in a row are compared whole before any is timed. After the
// timing, more are made if too few have been: a fault in 1 call of 20 escapes 100 calls 1 time in
// 169.
constexpr int kFirstRepeats = 20;
constexpr double kFirstRepeatsSeconds = 2;
constexpr double kUntimedRepeatsSeconds = 6;
constexpr int kAmpleWholeCalls = 100;
constexpr double kLastRepeatsSeconds = 0.5;
constexpr double kProbeShare = 0.15;  // Of the timed calls' time.
// Random spot checks take about this share of the calls' time, up to a total.
constexpr double kSpotCheckShare = 0.3;
constexpr double kMostSpotCheckSeconds = 3;
constexpr double kLongestSpotCheckSeconds = 0.1;
constexpr int kStragglerMilliseconds = 100;
// Any kernel may wait for the GPU in its first calls, while it loads or records its code.
constexpr int kGateTimeoutsBeforeGivingUp = 5;
// Another process on the GPU can make a call seem to finish late, but not time after time.
constexpr int kLateCallsBeforeVerdict = 3;
constexpr int kMostDisturbedInARow = 100;
constexpr std::chrono::milliseconds kCoolingPause(20);
// All that a Python worker does around its readings, if it copies nothing. It is not asked, because
// a module could lengthen the answer.
constexpr int64_t kInterpreterNanoseconds = 200'000;

const char* DescribeInputs(uint64_t seed) {
  const Pattern pattern = PatternOf(seed);
  return pattern == Pattern::kOutliers ? ", a probe with a few outliers"
         : pattern == Pattern::kUneven ? ", a probe with uneven rows and columns"
         : pattern == Pattern::kSparse ? ", a probe that is mostly zeros"
                                       : "";
}

}  // namespace

uint64_t Examination::NewSeed(Pattern pattern) {
  const uint64_t seed = SeedFor(pattern, random_());
  const std::optional<uint64_t> key = ConstantsKeyIn(setup_.tensors);
  return key ? WithConstants(seed, *key) : seed;
}

uint64_t Examination::CheckSeed(Pattern pattern) {
  const auto kept =
      setup_.book != nullptr ? setup_.judge.SeedFrom(*setup_.book, pattern) : std::nullopt;
  return kept.value_or(NewSeed(pattern));
}

// Only the set-up that saw a seed's constants can be given its other inputs.
bool Examination::CanReplay() const {
  const std::optional<uint64_t> key = ConstantsKeyIn(setup_.tensors);
  return setup_.job.seed && (!key || key == ConstantsKeyOf(*setup_.job.seed));
}

// The failure may have been found with or without the edges first, so both orders are tried, for
// longer than it took.
void Examination::Replay() {
  if (!CanReplay()) return;
  Check(*setup_.job.seed, {.seconds = 5 * kLongestSpotCheckSeconds});
  if (!setup_.judge.has_compared_latest_whole()) {
    Compare({.seconds = kQuickWholeSeconds, .whole_within = kLongestWholeSeconds, .edges = true});
  }
}

void Examination::CheckInFull() {
  const std::optional<uint64_t>& asked = setup_.job.seed;
  const bool replays = CanReplay() && calls_ == 0 && PatternOf(*asked) == Pattern::kCheck;
  Check(replays ? *asked : NewSeed(Pattern::kCheck), {.whole_within = INFINITY});
}

void Examination::Rehearse() {
  Replay();
  const bool probes = setup_.job.operation->description().probe_real_size;
  Check(NewSeed(probes ? Pattern::kCheck : Pattern::kTimed),
        {.seconds = kLongestSpotCheckSeconds, .edges = true});
}

void Examination::Qualify(std::unique_ptr<KnownAnswer>& known, bool will_be_timed) {
  if (setup_.judge.workload().is_stored_case) return CheckInFull();
  Replay();
  if (setup_.job.operation->description().probe_real_size) {
    Check(CheckSeed(Pattern::kCheck), {.seconds = kCheckSeconds, .edges = true});
  }
  CheckEveryElement(known);
  for (const Pattern pattern : {Pattern::kUneven, Pattern::kSparse}) {
    Probe(pattern);
  }
  RepeatIfWithin(will_be_timed ? kFirstRepeatsSeconds : kUntimedRepeatsSeconds);
  // Whether it can be gated is to be known before any entrant is timed.
  while (can_be_gated_ && disturbance_ == Disturbance::kGateTimedOut) {
    Check(NewSeed(Pattern::kTimed), {});
  }
  spot_check_credit_ = 0;
}

double Examination::WarmUp() {
  const CallTimes times = Call(NewSeed(Pattern::kTimed), 1,
                               setup_.cold ? Caches::kAsTheyAre : Caches::kPrepared, is_gated());
  SpotCheck(times.claimed);
  return times.claimed;
}

std::optional<double> Examination::Sample(int calls) {
  if (!audit_) audit_.emplace(MeasureOverhead());
  const double start = Seconds();
  const CallTimes times = Call(NewSeed(Pattern::kTimed), calls, Caches::kPrepared, is_gated());
  probe_credit_ += kProbeShare * Vigilance() * (Seconds() - start);
  SpotCheck(times.claimed / calls);
  MaybeProbe();
  if (!audit_->Accepts(times) || times.disturbance != Disturbance::kNone) return std::nullopt;
  // Waiting that fell outside the worker's own readings did not lengthen the sample.
  const int64_t outside = (times.stopped - times.resumed) - (times.end - times.begin);
  waiting_shares_.push_back(
      std::clamp((times.delayed - outside) / std::max(times.claimed, 1.0), 0.0, 1.0));
  return times.claimed / calls;
}

void Examination::CompareLatest() {
  if (!setup_.judge.has_compared_latest()) Compare({.seconds = 0.02});
}

void Examination::Conclude() {
  Probe(Pattern::kOutliers);
  Repeat(kAmpleWholeCalls - setup_.judge.coverage().whole_calls, kLastRepeatsSeconds);
}

// Makes one call of a pattern, if it is worth a probe.
void Examination::Probe(Pattern pattern) {
  if (std::ranges::count(setup_.judge.ProbePatterns(setup_.tensors), pattern) == 0) return;
  const double start = Seconds();
  Check(CheckSeed(pattern), {.seconds = kProbeSeconds, .edges = true});
  probe_credit_ = start - Seconds();
}

// No probe follows another, so that no input value, not even a zero, stays from call to call.
std::optional<Pattern> Examination::RandomProbe() {
  const std::vector<Pattern>& patterns = setup_.judge.ProbePatterns(setup_.tensors);
  if (patterns.empty() || PatternOf(latest_seed_) != Pattern::kTimed || random_() % 3 != 0) {
    return std::nullopt;
  }
  return patterns[random_() % patterns.size()];
}

// On derived inputs the reference too may give NaN, in a slice that is not compared. A check is
// gated under any protocol, because the gate is what exposes work on other streams.
void Examination::Check(uint64_t seed, const Effort& effort, Caches caches) {
  const double nanoseconds = Call(seed, 1, caches, can_be_gated_).claimed;
  Compare(effort, setup_.book);
  if (PatternOf(seed) == Pattern::kTimed) {
    quickest_compared_ = std::min(quickest_compared_, nanoseconds);
  }
  if (!IsDerived(PatternOf(seed)) && !setup_.judge.has_compared_latest_whole()) {
    RejectIf(setup_.judge.FindNans(setup_.tensors));
  }
}

void Examination::CheckEveryElement(std::unique_ptr<KnownAnswer>& known) {
  Judge& judge = setup_.judge;
  const uint64_t seed = known ? known->seed() : CheckSeed(Pattern::kTimed);
  Check(seed, {.seconds = kProbeSeconds, .whole_within = kQuickWholeSeconds, .edges = true});
  if (judge.has_compared_latest_whole()) return;
  if (!known && judge.CanScreen()) {
    known = KnownAnswer::FromBuiltIn(setup_.job, setup_.tensors, seed);
  }
  if (known) return RejectIf(judge.Screen(setup_.tensors, seed, known->outputs()));

  Compare({.seconds = kCheckSeconds, .whole_within = kLongestWholeSeconds});
  if (judge.has_compared_latest_whole() && judge.CanScreen()) {
    known = KnownAnswer::Keep(setup_.job, setup_.tensors, seed);
  }
}

void Examination::RepeatIfWithin(double seconds) {
  const double needed = kFirstRepeats * (call_seconds_ + setup_.judge.whole_seconds());
  const bool is_large = setup_.judge.workload().Bytes() >= kLargeWorkloadBytes;
  if (!is_large && needed <= seconds) Repeat(kFirstRepeats, INFINITY);
}

// An answer from the book counts for as long as it first took, so that each entrant gets as many
// calls as it would alone.
void Examination::Repeat(int64_t calls, double seconds) {
  const double usual = call_seconds_ + setup_.judge.whole_seconds();
  for (; calls > 0 && seconds > usual; --calls) {
    const double start = Seconds();
    Check(CheckSeed(RandomProbe().value_or(Pattern::kTimed)), {.seconds = INFINITY});
    seconds -= std::max(usual, Seconds() - start);
  }
}

// The caches are prepared as for a sample, so that the kernel cannot tell the two apart by them.
void Examination::MaybeProbe() {
  const std::optional<Pattern> pattern = probe_credit_ > 0 ? RandomProbe() : std::nullopt;
  if (!pattern) return;
  const double start = Seconds(), spot_check_credit = spot_check_credit_;
  Check(CheckSeed(*pattern), {.seconds = std::min(call_seconds_, kLongestSpotCheckSeconds)},
        Caches::kPrepared);
  probe_credit_ -= Seconds() - start;
  spot_check_credit_ = spot_check_credit;
}

CallTimes Examination::Call(uint64_t seed, int count, Caches caches, bool gated) {
  const double start = Seconds();
  latest_seed_ = seed;
  DrawInputs(setup_.judge.workload(), setup_.tensors, seed);
  // A worker whose outputs we fetch cannot reach ours, and all of those are about to be replaced.
  const bool shares_outputs = !setup_.worker.has_outputs_fetched();
  if (shares_outputs || calls_ == 0) setup_.tensors.PoisonOutputs();
  if (caches == Caches::kPrepared) setup_.job.device->PrepareCaches(setup_.tensors, setup_.cold);

  setup_.on_call(++calls_);
  setup_.judge.CountCall(seed);
  CallTimes times;
  try {
    times = setup_.worker.Call({count, setup_.cold, gated});
    NoteDisturbance(times.disturbance);
  } catch (Failure& failure) {
    if (failure.status != Status::kIncompleteEvidence) {
      failure.message = InLatestCall(failure.message);
    }
    throw;
  }
  if (const auto place = shares_outputs ? setup_.tensors.FindStrayWrite() : std::nullopt) {
    Reject(Status::kPolicyViolation, "wrote out of bounds, " + *place);
  }
  WatchForConstantOutputs();
  call_seconds_ = std::min(call_seconds_, Seconds() - start);
  spot_check_credit_ += kSpotCheckShare * Vigilance() * (Seconds() - start);
  return times;
}

// A run that goes on beyond ample checks does so because its ratios need more samples.
double Examination::Vigilance() const {
  return setup_.judge.coverage().whole_calls < kAmpleWholeCalls ? 1 : 0.25;
}

// All of a run's samples are taken in one way, so the gate is given up only before the first.
void Examination::NoteDisturbance(Disturbance disturbance) {
  disturbed_in_a_row_ =
      std::exchange(disturbance_, disturbance) == disturbance ? disturbed_in_a_row_ + 1 : 1;
  const bool is_hopeless = disturbed_in_a_row_ >= kMostDisturbedInARow;
  if (disturbance == Disturbance::kFinishedLate && disturbed_in_a_row_ >= kLateCallsBeforeVerdict) {
    throw Failure{Status::kPolicyViolation, kLeftWorkRunning};
  }
  if (disturbance == Disturbance::kGateTimedOut) {
    if (disturbed_in_a_row_ >= kGateTimeoutsBeforeGivingUp && waiting_shares_.empty()) {
      can_be_gated_ = false;
    }
    if (!is_hopeless) return;
    throw Failure{Status::kIncompleteEvidence,
                  "began to wait for the GPU in every call, after samples in which it did not"};
  }
  if (disturbance == Disturbance::kThrottled) {
    if (!is_hopeless) return std::this_thread::sleep_for(kCoolingPause);
    throw Failure{
        Status::kIncompleteEvidence,
        fmt::format("the GPU was throttled during {} calls in a row; let it cool, or lock "
                    "its clocks lower",
                    disturbed_in_a_row_)};
  }
}

void Examination::WatchForConstantOutputs() {
  if (calls_ == 1) {
    outputs_hash_ = setup_.tensors.outputs().Hash();
  } else if (outputs_hash_ && *outputs_hash_ != setup_.tensors.outputs().Hash()) {
    outputs_hash_.reset();
  }
}

ClockAudit::Overhead Examination::MeasureOverhead() const {
  ClockAudit::Overhead overhead{setup_.worker.overhead_nanoseconds()};
  if (setup_.worker.has_outputs_fetched()) return {overhead.outside, kInterpreterNanoseconds};
  for (int i = 0; i < 3 && setup_.job.device->kind() == "cpu"; ++i) {
    const CallTimes empty = setup_.worker.Call({.count = 0, .cold = setup_.cold});
    overhead.inside = std::min(empty.end - empty.begin, overhead.inside.value_or(INT64_MAX));
  }
  return overhead;
}

// A shortcut pays only by being quick, so a call well ahead of every compared one always is.
void Examination::SpotCheck(double nanoseconds) {
  const bool is_cheap = spot_check_credit_ >= setup_.judge.whole_seconds();
  const bool affordable = spot_check_credit_ > 0 && spot_check_seconds_ < kMostSpotCheckSeconds;
  if (is_cheap || nanoseconds < 0.9 * quickest_compared_ || (affordable && random_() % 4 != 0)) {
    const double start = Seconds();
    Compare(
        {.seconds = is_cheap ? INFINITY : std::min(spot_check_credit_, kLongestSpotCheckSeconds)});
    spot_check_credit_ -= Seconds() - start;
    spot_check_seconds_ += Seconds() - start;
    quickest_compared_ = std::min(quickest_compared_, nanoseconds);
  }
  if (!setup_.judge.has_compared_latest_whole()) RejectIf(setup_.judge.FindNans(setup_.tensors));
}

void Examination::Compare(const Effort& effort, AnswerBook* book) {
  RejectIf(setup_.judge.FindFault(setup_.tensors, latest_seed_, effort, book));
  setup_.worker.RequireOutputsUnchanged();
}

void Examination::RejectIf(const std::optional<std::string>& fault) {
  if (fault) Reject(Status::kIncorrectNumerical, *fault);
}

void Examination::Reject(Status status, const std::string& fault) {
  // If a thread was still to finish the work, it now faults, which is the better explanation.
  std::string advice;
  try {
    setup_.worker.Idle(kStragglerMilliseconds);
    if (status == Status::kIncorrectNumerical) advice = setup_.worker.Advice();
  } catch (const Failure& late) {
    if (late.status == Status::kPolicyViolation) throw;
  }
  if (status == Status::kIncorrectNumerical && setup_.follows_other_constants && calls_ == 1) {
    advice =
        "It was right after an earlier set-up, with other constant inputs. A small error may be "
        "rounding; otherwise, keep nothing of them from one set-up to the next";
  }
  throw Failure{
      .status = status,
      .message = InLatestCall(fault) + (advice.empty() ? "" : ". " + advice),
      .mismatch = status == Status::kIncorrectNumerical ? setup_.judge.mismatch() : std::nullopt};
}

std::string Examination::InLatestCall(const std::string& fault) const {
  const std::string call = fmt::format("call {} of {}", calls_, setup_.place);
  if (setup_.judge.workload().is_stored_case) return fmt::format("{} ({})", fault, call);
  return fmt::format("{} ({}{}); replay it with --seed {}", fault, call,
                     DescribeInputs(latest_seed_), latest_seed_);
}

}  // namespace kerneldb::engine
