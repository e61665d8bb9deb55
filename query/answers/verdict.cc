#include "query/answers/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "base/units.h"
#include "db/model/run.h"
#include "query/answers/history.h"

namespace kerneldb::query {
namespace {

struct Sides {
  std::optional<Level> before, after;

  int Freedom() const { return before && after ? before->freedom + after->freedom : 0; }
  double Spread() const {
    if (Freedom() == 0) return 0;
    const auto squares = [](const Level& side) { return side.freedom * side.spread * side.spread; };
    return std::sqrt((squares(*before) + squares(*after)) / Freedom());
  }
  // The deviation of the difference between the levels, for these deviations of a run.
  double Combined(double of_before, double of_after) const {
    return std::sqrt(of_before * of_before / before->count + of_after * of_after / after->count);
  }
};

// What all the series of one judgement have in common.
struct SharedNoise {
  double deviations = 0;  // How many make a change.
  double spread = 0;      // That of a typical series.
};

SharedNoise SharedNoiseOf(const std::vector<Sides>& all) {
  std::vector<double> spreads;
  double compared = 0;
  for (const Sides& sides : all) {
    if (sides.Freedom() > 0) spreads.push_back(sides.Spread());
    if (sides.before && sides.after) ++compared;
  }
  std::ranges::sort(spreads);
  // Close to Student's t at 19 degrees of freedom, for one false alarm in 250 judgements.
  return {.deviations = 3 + std::log10(std::max(compared, 1.0)),
          .spread = spreads.empty() ? 0 : spreads[(spreads.size() - 1) / 2]};
}

double NoiseBetween(const Sides& sides, const SharedNoise& shared) {
  constexpr int kShortPast = 9;
  constexpr double kDeviationsIfShort = 5;
  constexpr double kNeverNoise = 1.5;  // Times the furthest run of either level.

  // A few runs may agree by luck, so their spread is raised towards the typical one, as far as
  // luck can explain.
  const int freedom = sides.Freedom();
  const double own = sides.Spread();
  const double spread =
      freedom == 0 ? shared.spread : std::clamp(shared.spread, own, own * (1 + 20.0 / freedom));
  const double deviations =
      std::max(shared.deviations, freedom < kShortPast ? kDeviationsIfShort : 0);
  const double between_runs =
      std::min(deviations * sides.Combined(spread, spread),
               std::max(sides.before->reach, sides.after->reach) + std::log(kNeverNoise));
  const double within_runs =
      kErrorsIn95 * sides.Combined(sides.before->error.value_or(0), sides.after->error.value_or(0));
  return std::max(between_runs, within_runs);
}

std::optional<double> ErrorOfRatio(const Sides& sides) {
  if (sides.Freedom() == 0 && !(sides.before->error && sides.after->error)) return std::nullopt;
  return sides.Combined(std::max(sides.before->error.value_or(0), sides.Spread()),
                        std::max(sides.after->error.value_or(0), sides.Spread()));
}

// What to multiply a value in one unit by to have it in the other.
std::optional<double> Conversion(const std::string& from, const std::string& to) {
  if (from == to) return 1;
  if (!NanosecondsPer(from) || !NanosecondsPer(to)) return std::nullopt;
  return *NanosecondsPer(from) / *NanosecondsPer(to);
}

// The drift has cancelled, so neither the runs' own intervals nor their series' past count.
void SetPairedFigures(Change& change, const Estimate& paired, const SharedNoise& shared) {
  change.before = change.runs_before.back().value;
  change.after = change.runs_after.back().value;
  change.ratio = paired.value;
  change.ratio_low = paired.low;
  change.ratio_high = paired.high;
  change.error =
      std::log(std::max(paired.high / paired.value, paired.value / paired.low)) / kErrorsIn95;
  change.noise = std::max(std::expm1(shared.deviations * *change.error), kLeastDifference);
}

void SetFigures(Change& change, const Sides& sides, const SharedNoise& shared) {
  const auto& [before, after] = sides;
  if (!before && !after) return;
  change.unit = after ? after->unit : before->unit;
  if (after) change.after = after->value;
  if (const auto factor = before ? Conversion(before->unit, change.unit) : std::nullopt) {
    change.before = before->value * *factor;
  }
  if (!change.before || !change.after) return;
  if (const auto paired = change.Paired()) return SetPairedFigures(change, *paired, shared);
  change.ratio = *change.after / *change.before;
  change.error = ErrorOfRatio(sides);
  change.noise = std::expm1(NoiseBetween(sides, shared));
  if (!change.error) return;
  change.ratio_low = *change.ratio * std::exp(-kErrorsIn95 * *change.error);
  change.ratio_high = *change.ratio * std::exp(kErrorsIn95 * *change.error);
}

// A run with too few samples for an interval is still as uncertain as its machine's drift.
void AllowForDrift(const std::optional<Seat>& seat, std::optional<Level>& level) {
  if (!level || level->error || !seat || !seat->drift) return;
  level->error = std::log1p(seat->drift->fraction) / kErrorsIn95;
}

Verdict VerdictOf(const Change& change, double threshold, bool any_has_a_past) {
  if (change.runs_after.empty()) return Verdict::kMissing;
  const bool passes = change.runs_after.back().passed();
  // Where nothing has a past, this is a first record, and a failure in it is nobody's regression.
  if (change.runs_before.empty()) {
    return passes || !any_has_a_past ? Verdict::kNew : Verdict::kFailed;
  }
  const bool passed = change.runs_before.back().passed();
  if (!passes) return passed ? Verdict::kFailed : Verdict::kUnchanged;

  Verdict verdict = Verdict::kNone;
  if (change.ratio && BetterFor(change.unit) != Better::kNeither) {
    const double size = std::max(*change.ratio, 1 / *change.ratio);
    if (size > 1 + std::max(threshold, *change.noise)) {
      verdict = DirectionOf(*change.ratio, change.unit);
    } else {
      const bool could_hide = *change.noise > threshold && !change.IsRepeat();
      verdict = could_hide ? Verdict::kInconclusive : Verdict::kUnchanged;
    }
  }
  return passed || verdict == Verdict::kRegressed ? verdict : Verdict::kImproved;
}

}  // namespace

std::string_view VerdictName(Verdict verdict) {
  constexpr std::string_view kNames[] = {"failed",       "regressed", "missing",   "improved",
                                         "inconclusive", "new",       "unchanged", "not judged"};
  return kNames[static_cast<size_t>(verdict)];
}

Verdict DirectionOf(double ratio, std::string_view unit) {
  const Better better = BetterFor(unit);
  if (better == Better::kNeither) return Verdict::kNone;
  return (ratio > 1) == (better == Better::kLower) ? Verdict::kRegressed : Verdict::kImproved;
}

Change ChangeAgainst(const std::optional<store::Result>& baseline, const store::Result& run) {
  Change change{.subject = run, .runs_after = {store::ObservationOf(run)}, .seat_after = run.seat};
  // Passing is an improvement on a failure of one's own, and on nobody else's.
  if (baseline && (baseline->passed() || baseline->entrant_row == run.entrant_row)) {
    change.runs_before = {store::ObservationOf(*baseline)};
    change.seat_before = baseline->seat;
  }
  return change;
}

std::optional<store::Result> BaselineOf(const store::Database& database, const store::Result& run) {
  if (!run.seat || !run.seat->against) return std::nullopt;
  std::optional<store::Result> baseline = store::ResultOfDigest(database, *run.seat->against);
  return baseline && !baseline->retracted ? baseline : std::nullopt;
}

void JudgeStored(const store::Database& database, std::span<Change> changes, double threshold) {
  for (Change& change : changes) {
    if (change.runs_before.empty() || change.runs_after.empty()) continue;
    change.seat_before = store::SeatOf(database, change.runs_before.back());
    change.seat_after = store::SeatOf(database, change.runs_after.back());
  }
  Judge(changes, threshold);
}

void Judge(std::span<Change> changes, double threshold) {
  const double least_step = std::min(threshold, kLeastStep);
  std::vector<Sides> all;
  bool any_has_a_past = false;
  for (const Change& change : changes) {
    const store::Observations& after = change.runs_after;
    Sides& sides = all.emplace_back(Sides{CurrentLevel(change.runs_before, least_step)});
    if (!after.empty() && after.back().passed()) sides.after = CurrentLevel(after, least_step);
    AllowForDrift(change.seat_before, sides.before);
    AllowForDrift(change.seat_after, sides.after);
    any_has_a_past |= !change.runs_before.empty();
  }
  const SharedNoise shared = SharedNoiseOf(all);
  for (size_t i = 0; i < changes.size(); ++i) {
    SetFigures(changes[i], all[i], shared);
    changes[i].verdict = VerdictOf(changes[i], threshold, any_has_a_past);
  }
}

std::string RatioText(double ratio, std::optional<double> error) {
  if (!error) return FormatRatio(ratio);
  const double factor = std::exp(kErrorsIn95 * *error);
  if (factor < 2) return fmt::format("{} ± {}", FormatRatio(ratio), FormatPercent(factor - 1));
  return fmt::format("{} ({} to {})", FormatRatio(ratio), FormatRatio(ratio / factor),
                     FormatRatio(ratio * factor));
}

std::string_view VerdictInWords(const Change& change) {
  if (change.is_of_rivals && change.verdict == Verdict::kRegressed) return "slower";
  if (change.is_of_rivals && change.verdict == Verdict::kImproved) {
    return change.ratio ? "faster" : "passes";
  }
  if (change.is_of_rivals && change.verdict == Verdict::kUnchanged) return "same";
  return VerdictName(change.verdict);
}

std::string CountVerdicts(std::span<const Change> changes) {
  std::map<std::pair<Verdict, std::string_view>, int64_t> counts;
  for (const Change& change : changes) ++counts[{change.verdict, VerdictInWords(change)}];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts) {
    parts.push_back(Count(count, verdict.second, verdict.second));
  }
  return Join(parts, ", ");
}

std::vector<std::string> InconclusiveRemarks(std::span<const Change> changes, double threshold) {
  std::map<std::string_view, std::vector<const Change*>> by_remedy;
  for (const Change& change : changes) {
    if (change.verdict != Verdict::kInconclusive) continue;
    const std::string_view remedy =
        change.Paired() ? "Use a quieter machine, fewer threads or a larger size"
        : change.subject.source == kOwnSource
            ? "Time both sides in one sitting, with `kerneldb run --against`"
            : "Measure each side several times, in turns";
    by_remedy[remedy].push_back(&change);
  }
  std::vector<std::string> remarks;
  for (const auto& [remedy, some] : by_remedy) {
    const Change& noisiest = *std::ranges::max(some, {}, &Change::noise);
    const std::string noise = FormatPercent(*noisiest.noise);
    remarks.push_back(fmt::format(
        "{}, which could hide a change of {:g}%. {}, or raise --threshold.",
        some.size() == 1
            ? fmt::format("{} is inconclusive: its ratio of {} has a noise of {}",
                          noisiest.subject.implementation, FormatRatio(*noisiest.ratio), noise)
            : fmt::format("{} series are inconclusive: their noise is up to {}", some.size(),
                          noise),
        100 * threshold, remedy));
  }
  return remarks;
}

std::optional<MeanRatio> MeanOfRatios(std::span<const Change> changes) {
  const bool has_times = std::ranges::any_of(changes, [](const Change& change) {
    return change.ratio && BetterFor(change.unit) == Better::kLower;
  });
  double sum = 0;
  double variance = 0;
  int count = 0;
  int with_error = 0;
  for (const Change& change : changes) {
    if (!change.ratio) continue;
    const bool inverted = has_times && BetterFor(change.unit) == Better::kHigher;
    sum += std::log(*change.ratio) * (inverted ? -1 : 1);
    variance += std::pow(change.error.value_or(0), 2);
    with_error += change.error ? 1 : 0;
    ++count;
  }
  if (count == 0) return std::nullopt;
  MeanRatio mean{.ratio = std::exp(sum / count), .count = count};
  if (with_error == count) mean.error = std::sqrt(variance) / count;
  return mean;
}

}  // namespace kerneldb::query
