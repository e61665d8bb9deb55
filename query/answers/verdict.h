// Decides whether a series changed by more than a threshold and its own noise. `gate` and `compare`
// differ only in how they choose the two sides, and both judge them here.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/store/series.h"

namespace kerneldb::query {

inline constexpr double kDefaultThreshold = 0.05;
// A run is judged against at most this many earlier ones.
inline constexpr int64_t kLongestPast = 30;

// They are in order, the worst first.
enum class Verdict {
  kFailed,
  kRegressed,
  kMissing,
  kImproved,
  kInconclusive,  // No change shows, but the noise could hide one of the threshold's size.
  kNew,
  kUnchanged,
  kNone,  // The sides have no figures of which one could be the better.
};

std::string_view VerdictName(Verdict verdict);  // "regressed"; "not judged" for kNone.
// Returns the verdict on a value in `unit` that was multiplied by `ratio`, when that is known not
// to be noise.
Verdict DirectionOf(double ratio, std::string_view unit);

struct Change {
  store::Result subject;  // The newest run after; if there is none, the newest before.
  store::Observations runs_before;
  store::Observations runs_after;
  std::string differences;    // What keeps the sides from being comparable.
  bool is_of_rivals = false;  // The sides are two entrants or machines, and not one over time.

  // Those of each side's newest run. If they are of one sitting, their paired ratio is judged.
  std::optional<Seat> seat_before, seat_after;

  // Judge decides the rest.
  Verdict verdict = Verdict::kNone;
  std::optional<double> before, after;  // Each side's current level.
  std::string unit;
  std::optional<double> ratio;
  std::optional<double> ratio_low, ratio_high;  // Its 95% interval.
  std::optional<double> error;                  // The standard error of the ratio's logarithm.
  std::optional<double> noise;  // The fraction by which the ratio could leave 1 by chance.

  std::optional<Estimate> Paired() const { return PairedRatioOf(seat_after, seat_before); }
  // Both sides end in the same run, so nothing was measured.
  bool IsRepeat() const {
    return !runs_before.empty() && !runs_after.empty() &&
           runs_before.back().run_row == runs_after.back().run_row;
  }
};

// Returns the change from the baseline that `run --against` timed, if there was one, to a run.
Change ChangeAgainst(const std::optional<store::Result>& baseline, const store::Result& run);
// Returns the run that `run --against` timed beside this one, unless that has been retracted.
std::optional<store::Result> BaselineOf(const store::Database& database, const store::Result& run);

// They are judged together: the more there are, the further the unluckiest strays, and a series
// with a short past learns its noise from the others. docs/answers.md gives the rule.
void Judge(std::span<Change> changes, double threshold);
// Looks up their seats first, which tell of sittings and of the machine's drift.
void JudgeStored(const store::Database& database, std::span<Change> changes, double threshold);

struct MeanRatio {
  double ratio = 1;
  std::optional<double> error;
  int count = 0;
};

// Returns the verdict's name, except that a rival has not changed: it is "slower", "faster" or
// "same". Programs are always given the name.
std::string_view VerdictInWords(const Change& change);

// Returns "1 regressed, 249 unchanged".
std::string CountVerdicts(std::span<const Change> changes);

// Returns a sentence for each reason why some are inconclusive, with its remedy.
std::vector<std::string> InconclusiveRemarks(std::span<const Change> changes, double threshold);

// Returns "1.25× ± 0.3%", where the uncertainty is that of the 95% interval. From 100% it gives
// the interval's ends instead.
std::string RatioText(double ratio, std::optional<double> error);

// Returns the geometric mean over the changes that have a ratio. If times and rates are mixed, a
// rate's ratio is inverted, so that above 1 always means slower.
std::optional<MeanRatio> MeanOfRatios(std::span<const Change> changes);

}  // namespace kerneldb::query
