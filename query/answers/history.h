// A series as a staircase: levels, the change points between them, and the noise around them.
// Spreads and errors are of logarithms, and so read as fractions of the value.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/statistics.h"
#include "db/store/series.h"

namespace kerneldb::query {

// Levels that differ by less than this are one level.
inline constexpr double kLeastStep = 0.03;

// Returns the places of the runs that take part: those that passed, with a positive value of the
// same metric as the newest such run.
std::vector<size_t> MeasuredRuns(std::span<const store::Observation> runs);

struct ChangePoint {
  size_t run = 0;  // The first at the new level.
  double before = 0;
  double after = 0;
};

// A lone run away from its neighbours is a change only if it has a revision of its own.
std::vector<ChangePoint> FindChangePoints(std::span<const store::Observation> runs,
                                          double least_step = kLeastStep);

struct Level {
  double value = 0;  // The median of the runs since the last change point.
  std::string unit;
  int count = 0;                // Of those runs.
  double reach = 0;             // How far the furthest of them lies from `value`.
  std::optional<double> error;  // The standard error that a typical one of them reports.
  double spread = 0;            // The deviation of all the runs, each from its own level.
  int freedom = 0;              // The spread's degrees of freedom: 0 if it is unknown.
};

// Returns nothing if no run takes part.
std::optional<Level> CurrentLevel(std::span<const store::Observation> runs,
                                  double least_step = kLeastStep);

struct History {
  store::Series series;
  std::vector<ChangePoint> change_points;  // In order of time.
};

// Answers `kerneldb history`: each series that the filter admits, or only the series of `run`.
std::vector<History> SelectHistories(const store::Database& database, const Filter& filter,
                                     const std::optional<std::string>& run);

// Returns the commit that was recorded with the run's source, or else its label `commit`. A whole
// hash is cut short for showing.
std::optional<std::string> CommitOf(const store::Database& database, const store::Observation& run);

}  // namespace kerneldb::query
