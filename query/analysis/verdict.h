// Whether a series changed by more than a threshold and its own noise.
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

// Worst first.
enum class Verdict {
  kFailed,
  kRegressed,
  kMissing,
  kImproved,
  kNew,
  kUnchanged,
  kNone,  // The sides have no figures of which one could be the better.
};

std::string_view VerdictName(Verdict verdict);  // "regressed"; "not judged" for kNone.
// Of a value in `unit` that was multiplied by `ratio`, when that is known not to be noise.
Verdict DirectionOf(double ratio, std::string_view unit);

struct Change {
  store::Result subject;  // The newest run after; if there is none, the newest before.
  store::Observations runs_before;
  store::Observations runs_after;
  std::string differences;  // What keeps the sides from being comparable.

  // What Judge decides.
  Verdict verdict = Verdict::kNone;
  std::optional<double> before, after;  // Each side's current level.
  std::string unit;
  std::optional<double> ratio;
  std::optional<double> error;  // The standard error of the ratio's logarithm.
  std::optional<double> noise;  // The fraction by which the ratio could leave 1 by chance.

  // Both sides end in the same run, so nothing was measured.
  bool IsRepeat() const {
    return !runs_before.empty() && !runs_after.empty() &&
           runs_before.back().run_row == runs_after.back().run_row;
  }
};

// They are judged together: the more there are, the further the unluckiest strays, and a series
// with a short past learns its noise from the others. docs/regressions.md gives the rule.
void Judge(std::span<Change> changes, double threshold);

struct MeanRatio {
  double ratio = 1;
  std::optional<double> error;
  int count = 0;
};

// Geometric, of the changes that have a ratio. If times and rates are mixed, a rate's is inverted.
std::optional<MeanRatio> MeanOfRatios(std::span<const Change> changes);

}  // namespace kerneldb::query
