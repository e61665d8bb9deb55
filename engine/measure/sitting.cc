#include "engine/measure/sitting.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "base/machine.h"
#include "base/time.h"
#include "engine/measure/floor.h"
#include "engine/measure/yardstick_log.h"

namespace kerneldb::engine {
namespace {

// The first number that it gives names a sitting, so a 32-bit seed would not do.
std::mt19937_64 RandomlySeeded() {
  std::random_device source;
  std::seed_seq seeds{source(), source(), source(), source()};
  return std::mt19937_64(seeds);
}

class Sitting {
 public:
  Sitting(std::span<const Job* const> jobs, SharedTensors& tensors, const OnActivity& on_activity,
          const OnEvaluation& on_evaluation)
      : waiting_(jobs),
        first_(*jobs.front()),
        tensors_(tensors),
        on_activity_(on_activity),
        on_evaluation_(on_evaluation) {}

  // Returns the jobs that ran out of memory while other workers held some, and have no evaluation.
  std::vector<const Job*> Hold() {
    // Before any worker starts, because a GPU may admit only one process at a time.
    if (!first_.device->has_yardstick()) kept_ceilings_ = KeptCeilings(*first_.device);
    while (!waiting_.empty()) {
      if (heat_.empty()) name_ = fmt::format("{:016x}", random_());
      FillHeat();
      DropNeedlessBaselines();
      if (heat_.empty()) break;
      TimeHeat();
      ChooseSharedEntrant();
      Report();
      heat_.remove_if([&](const Member& member) { return !member.IsShared(); });
    }
    return crowded_out_;
  }

 private:
  struct Member {
    Member(const Job& job, SharedTensors& tensors, const OnActivity& on_activity)
        : participant(job, tensors, on_activity) {}

    bool IsFit() const { return is_qualified && !participant.has_failed(); }
    bool IsBaseline() const { return participant.job().role != Job::kAsked; }
    bool IsShared() const { return seat == kSharedSeat && IsFit(); }

    Participant participant;
    int64_t seat = 0;  // It is given one when it joins a heat.
    bool is_qualified = false;
    bool is_reported = false;
    std::optional<Samples> samples;  // Of the latest heat.
    Ceilings ceilings;
  };

  static void Attempt(Member& member, const std::function<void()>& step) try {
    if (member.IsFit()) step();
  } catch (const Failure& failure) {
    member.participant.Fail(failure);
  }

  size_t FitCount() const { return std::ranges::count_if(heat_, &Member::IsFit); }

  // The workers together may take half of the memory that the tensors leave.
  bool HasRoomForWorker() const {
    int64_t held = 0, largest = 0;
    for (const Member& member : heat_) {
      const int64_t bytes = member.participant.PrivateBytes();
      held += bytes;
      largest = std::max(largest, bytes);
    }
    return FitCount() < first_.device->MostWorkers(first_.workload->Bytes()) &&
           held + 2 * largest <= CurrentLimits().free_bytes;
  }

  // Returns how many workers may be starting at once. On a GPU each may claim memory as it starts.
  size_t MostStarting() const {
    constexpr double kAmpleBytes = 4e9;
    const Limits limits = CurrentLimits();
    const bool has_room = first_.device->kind() == "cpu" && !restarts_ &&
                          limits.free_bytes > first_.workload->Bytes() + kAmpleBytes;
    return has_room ? std::min(limits.cores + 1, 4) : 1;
  }

  void FillHeat() {
    // The first few that are waiting. Any that finds no room is ended before the heat is timed.
    std::list<Member> starting;
    for (; !waiting_.empty(); waiting_ = waiting_.subspan(1)) {
      const bool must_join =
          FitCount() < 2 || heat_.back().participant.job().role == Job::kBaselineOfNext;
      const bool has_room = restarts_ || HasRoomForWorker();
      if (!must_join && (!has_room || FitCount() >= kLargestHeat)) break;
      restarts_ |= !has_room;
      DismissWorkers();
      while (starting.size() < std::min(waiting_.size(), MostStarting())) {
        const Job& job = *waiting_[starting.size()];
        starting.emplace_back(job, tensors_, on_activity_).participant.Start();
      }
      heat_.splice(heat_.end(), starting, starting.begin());
      Member& member = heat_.back();
      member.seat = next_seat_++;
      member.is_qualified = member.participant.Qualify();
    }
    DismissWorkers();
  }

  void DismissWorkers() {
    if (!restarts_) return;
    for (Member& member : heat_) Attempt(member, [&] { member.participant.KeepNoWorker(); });
  }

  void DropNeedlessBaselines() {
    const auto needs_one = [](const Member& member) {
      return !member.IsBaseline() && member.IsFit();
    };
    if (!waiting_.empty() || std::ranges::any_of(heat_, needs_one)) return;
    heat_.remove_if([](const Member& member) { return member.participant.job().is_dispensable; });
  }

  void TimeHeat() {
    std::vector<Member*> members;
    std::vector<Subject*> subjects;
    for (Member& member : heat_) {
      if (!member.IsFit()) continue;
      members.push_back(&member);
      subjects.push_back(&member.participant);
    }
    if (members.empty()) return;
    const Protocol& protocol = first_.protocol;
    StoppingRule rule = StoppingRule::For(protocol, first_.workload->Bytes());
    if (std::ranges::any_of(members, &Member::IsBaseline)) {
      rule = rule.ForVerdicts();
      TimeAlike(members);
    }
    if (restarts_) rule = rule.WithRestarts();
    YardstickLog log(*first_.device);
    auto samples = TimeInTurns(protocol, rule, subjects, random_, [&] { return log.TimeIfDue(); });
    const std::optional<YardstickPass> pass = log.Finish();
    if (pass) yardstick_ = pass->times;
    for (size_t i = 0; i < members.size(); ++i) {
      Member& member = *members[i];
      member.samples = std::move(samples[i]);
      member.ceilings = pass ? pass->speeds : kept_ceilings_;
      // Only the best ceilings may convict a kernel, but it is rated against those that it met.
      if (protocol.rules != Protocol::kUpstream) {
        Attempt(member, [&] {
          RequirePossibleSpeed(member.participant.job(), tensors_.Get(), ValueOf(member) * 1e-9,
                               member.ceilings);
        });
      }
      if (pass && member.samples) member.ceilings = CeilingsDuring(*member.samples, log.passes());
    }
  }

  // A verdict rests on a ratio, so if one of them cannot be gated, none is.
  void TimeAlike(std::span<Member* const> members) const {
    const auto is_gated = [](const Member* member) { return member->participant.is_gated(); };
    if (!first_.MayBeGated() || std::ranges::all_of(members, is_gated)) return;
    for (Member* member : members) member->participant.ForgoGate();
  }

  double ValueOf(const Member& member) const {
    return first_.protocol.Value(member.samples->nanoseconds);
  }

  // It is the baseline of them all, or else the fastest: that costs the later heats least, and is
  // the one that they most need to meet. If it has failed since, the rest become a new sitting.
  void ChooseSharedEntrant() {
    if (std::ranges::any_of(heat_, &Member::IsShared)) return;
    if (heat_.front().seat == kSharedSeat) name_ = fmt::format("{:016x}", random_());
    Member* chosen = nullptr;
    const auto order = [&](const Member& member) {
      return std::pair(member.participant.job().role != Job::kBaselineOfAll, ValueOf(member));
    };
    for (Member& member : heat_) {
      if (member.seat == kSharedSeat) member.seat = next_seat_++;
      if (member.IsFit() && (chosen == nullptr || order(member) < order(*chosen))) chosen = &member;
    }
    if (chosen != nullptr) chosen->seat = kSharedSeat;
  }

  void Report() {
    std::vector<SeatSamples> timed;
    for (const Member& member : heat_) {
      if (member.IsFit()) timed.push_back({member.seat, *member.samples});
    }
    const bool was_crowded = !restarts_ &&
                             std::ranges::count(heat_, true, &Member::is_qualified) > 0 &&
                             heat_.size() > 1;
    for (Member& member : heat_) {
      if (member.is_reported && member.IsFit()) continue;
      const Job& job = member.participant.job();
      Evaluation evaluation = member.participant.Evaluate();
      if (evaluation.status == Status::kResourceExceeded && was_crowded && !job.memory_bytes) {
        if (!member.is_reported) crowded_out_.push_back(&job);
        continue;
      }
      evaluation.seat = {.sitting = name_, .number = member.seat};
      if (member.IsFit()) AddTiming(member, timed, evaluation);
      member.is_reported = true;
      on_evaluation_(job, std::move(evaluation));
    }
  }

  void AddTiming(const Member& member, std::span<const SeatSamples> timed,
                 Evaluation& evaluation) const {
    const Protocol& protocol = first_.protocol;
    const Device& device = *first_.device;
    evaluation.samples = member.samples;
    evaluation.ceilings = member.ceilings;
    evaluation.seat->ratios = RatiosToLowerSeats(protocol, {member.seat, *member.samples}, timed);
    // A GPU's own clock does not count the time that the host waits for a processor.
    std::span<const double> waiting;
    if (device.kind() == "cpu") waiting = member.participant.waiting_shares();
    if (yardstick_) {
      evaluation.seat->yardstick =
          WithWaiting(*yardstick_, waiting.empty() ? 0 : protocol.Value(waiting));
    }

    const std::vector<NoiseSource> sources = device.NoiseSources();
    NoiseClues clues{waiting, device.threads() > CurrentLimits().cores, sources};
    for (const SeatSamples& other : timed) {
      const std::optional<Estimate> ratio = protocol.Ratio(*member.samples, other.samples);
      if (other.number == member.seat || !ratio) continue;
      clues.ratio_uncertainty =
          std::min<double>(ratio->Uncertainty(), clues.ratio_uncertainty.value_or(INFINITY));
    }
    evaluation.warning = DiagnoseNoise(protocol, *member.samples, clues);
    if (evaluation.warning) evaluation.seat->warning = evaluation.warning->Text();
  }

  std::span<const Job* const> waiting_;
  const Job& first_;  // Its workload, device and protocol are those of all.
  SharedTensors& tensors_;
  const OnActivity& on_activity_;
  const OnEvaluation& on_evaluation_;
  std::mt19937_64 random_ = RandomlySeeded();
  std::string name_;
  std::list<Member> heat_;  // The shared entrant, if there is one yet, and then the new ones.
  int64_t next_seat_ = kSharedSeat + 1;
  bool restarts_ = false;
  Ceilings kept_ceilings_;
  std::optional<Yardstick> yardstick_;
  std::vector<const Job*> crowded_out_;
};

}  // namespace

void HoldSitting(std::span<const Job* const> jobs, SharedTensors& tensors,
                 const OnActivity& on_activity, const OnEvaluation& on_evaluation) {
  for (const Job* job : Sitting(jobs, tensors, on_activity, on_evaluation).Hold()) {
    Sitting({&job, 1}, tensors, on_activity, on_evaluation).Hold();
  }
}

}  // namespace kerneldb::engine
