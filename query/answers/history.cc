#include "query/answers/history.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <tuple>

#include "base/statistics.h"
#include "db/model/facts.h"

namespace kerneldb::query {
namespace {

// The measured runs of a series.
struct Trace {
  explicit Trace(std::span<const store::Observation> all) : runs(MeasuredRuns(all)) {
    for (size_t i = 0; i < runs.size(); ++i) {
      values.push_back(*all[runs[i]].value);
      logs.push_back(std::log(values.back()));
      revised.push_back(i > 0 && all[runs[i]].revision != all[runs[i - 1]].revision);
    }
  }

  size_t size() const { return runs.size(); }
  double MedianOf(size_t begin, size_t end) const {
    return Median({values.begin() + begin, values.begin() + end});
  }

  std::vector<size_t> runs;
  std::vector<double> values;
  std::vector<double> logs;
  std::vector<bool> revised;  // Whether its revision differs from that of the run before.
};

// From the median distance between neighbours, which a few steps and spikes do not move. A jump
// that comes with a new revision says little about noise, however many there are.
double NoiseOf(const Trace& trace) {
  constexpr double kLeastNoise = 0.004;
  constexpr double kMostAcrossRevisions = 0.05;
  constexpr double kDeviationsPerMedianJump = 1.4826 / std::numbers::sqrt2;
  std::vector<double> jumps;
  for (size_t i = 1; i < trace.size(); ++i) {
    const double jump = std::abs(trace.logs[i] - trace.logs[i - 1]);
    jumps.push_back(trace.revised[i] ? std::min(jump, kMostAcrossRevisions) : jump);
  }
  return std::max(kLeastNoise, kDeviationsPerMedianJump * Median(jumps));
}

// Pulls each run that stands out from both its neighbours back to the nearer.
std::vector<double> WithoutSpikes(const Trace& trace, double noise) {
  std::vector<double> logs = trace.logs;
  const size_t last = trace.size() - 1;
  for (size_t i = 0; i <= last; ++i) {
    if ((i == 0 || trace.revised[i]) && (i == last || trace.revised[i + 1])) continue;
    const auto [low, high] =
        std::minmax(trace.logs[i == 0 ? 1 : i - 1], trace.logs[i == last ? i - 1 : i + 1]);
    const double tamed = std::clamp(logs[i], low, high);
    if (std::abs(logs[i] - tamed) > 3 * noise) logs[i] = tamed;
  }
  return logs;
}

// The bounds, from 0 to the size, of the pieces that give the least squared error plus `penalty`
// for each. Limiting their length keeps this linear; the caller joins what that cuts apart.
std::vector<size_t> Partition(const std::vector<double>& logs, double penalty) {
  constexpr size_t kLongestPiece = 200;
  std::vector<double> cost(logs.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<size_t> start(logs.size() + 1);
  cost[0] = 0;
  for (size_t end = 1; end <= logs.size(); ++end) {
    double sum = 0;
    double squares = 0;
    for (size_t length = 1; length <= std::min(end, kLongestPiece); ++length) {
      const double x = logs[end - length] - logs[end - 1];
      sum += x;
      squares += x * x;
      const double total =
          cost[end - length] + squares - sum * sum / static_cast<double>(length) + penalty;
      if (total < cost[end]) std::tie(cost[end], start[end]) = std::pair(total, end - length);
    }
  }
  std::vector<size_t> bounds = {logs.size()};
  while (bounds.back() > 0) bounds.push_back(start[bounds.back()]);
  std::ranges::reverse(bounds);
  return bounds;
}

std::vector<size_t> LevelBounds(const Trace& trace, double least_step) {
  if (trace.size() < 2) return {0, trace.size()};
  const double noise = NoiseOf(trace);
  const double penalty = noise * noise * (12 + 3 * std::log(trace.size()));
  const std::vector<size_t> pieces = Partition(WithoutSpikes(trace, noise), penalty);
  std::vector<size_t> bounds = {0};
  for (size_t i = 1; i + 1 < pieces.size(); ++i) {
    const double step = std::abs(std::log(trace.MedianOf(pieces[i], pieces[i + 1]) /
                                          trace.MedianOf(pieces[i - 1], pieces[i])));
    const double weight = 1 / (1.0 / static_cast<double>(pieces[i + 1] - pieces[i]) +
                               1.0 / static_cast<double>(pieces[i] - pieces[i - 1]));
    // A cut that only the limit on length made does not earn even half its penalty.
    if (step >= std::log1p(least_step) && weight * step * step > penalty / 2) {
      bounds.push_back(pieces[i]);
    }
  }
  bounds.push_back(trace.size());
  return bounds;
}

// One spike is forgiven, or it would blind the gate for weeks. Two are the series' character.
void MeasureSpread(const Trace& trace, const std::vector<size_t>& bounds, Level& level) {
  constexpr int kLeastFreedomToForgive = 3;
  constexpr double kSpike = 6;
  double squares = 0;
  double largest = 0;
  for (size_t i = 0; i + 1 < bounds.size(); ++i) {
    const size_t count = bounds[i + 1] - bounds[i];
    const double centre = std::log(trace.MedianOf(bounds[i], bounds[i + 1]));
    for (const double x : std::span(trace.logs).subspan(bounds[i], count)) {
      squares += (x - centre) * (x - centre);
      largest = std::max(largest, (x - centre) * (x - centre));
    }
    level.freedom += static_cast<int>(count) - 1;
  }
  if (level.freedom >= kLeastFreedomToForgive &&
      largest > kSpike * kSpike * (squares - largest) / (level.freedom - 1)) {
    squares -= largest;
    --level.freedom;
  }
  if (level.freedom > 0) level.spread = std::sqrt(std::max(squares, 0.0) / level.freedom);
}

}  // namespace

std::vector<size_t> MeasuredRuns(std::span<const store::Observation> runs) {
  std::vector<size_t> measured;
  for (size_t i = runs.size(); i-- > 0;) {
    if (!runs[i].passed() || runs[i].value.value_or(0) <= 0) continue;
    if (measured.empty() || runs[i].metric == runs[measured[0]].metric) measured.push_back(i);
  }
  std::ranges::reverse(measured);
  return measured;
}

std::vector<ChangePoint> FindChangePoints(std::span<const store::Observation> runs,
                                          double least_step) {
  const Trace trace(runs);
  const std::vector<size_t> bounds = LevelBounds(trace, least_step);
  std::vector<ChangePoint> points;
  for (size_t i = 1; i + 1 < bounds.size(); ++i) {
    points.push_back({trace.runs[bounds[i]], trace.MedianOf(bounds[i - 1], bounds[i]),
                      trace.MedianOf(bounds[i], bounds[i + 1])});
  }
  return points;
}

std::optional<Level> CurrentLevel(std::span<const store::Observation> runs, double least_step) {
  const Trace trace(runs);
  if (trace.size() == 0) return std::nullopt;
  const std::vector<size_t> bounds = LevelBounds(trace, least_step);
  const size_t first = bounds[bounds.size() - 2];
  Level level{.value = trace.MedianOf(first, trace.size()),
              .unit = runs[trace.runs.back()].metric.unit,
              .count = static_cast<int>(trace.size() - first)};
  std::vector<double> errors;
  for (size_t i = first; i < trace.size(); ++i) {
    level.reach = std::max(level.reach, std::abs(trace.logs[i] - std::log(level.value)));
    if (const auto& interval = runs[trace.runs[i]].interval) {
      errors.push_back(((*interval)[1] - (*interval)[0]) / (2 * kErrorsIn95) / trace.values[i]);
    }
  }
  if (!errors.empty()) level.error = Median(errors);
  MeasureSpread(trace, bounds, level);
  return level;
}

std::vector<History> SelectHistories(const store::Database& database, const Filter& filter,
                                     const std::optional<std::string>& run) {
  std::optional<store::SeriesKey> only;
  if (run) only = store::SeriesOfOne(database, store::FindRun(database, *run)).key;
  std::vector<History> histories;
  for (store::Series& series :
       store::SelectSeries(database, filter, store::Trials::kLeaveOut, only)) {
    std::vector<ChangePoint> points = FindChangePoints(series.runs);
    histories.push_back({std::move(series), std::move(points)});
  }
  return histories;
}

std::optional<std::string> CommitOf(const store::Database& database,
                                    const store::Observation& run) {
  constexpr size_t kWholeHash = 40;
  if (run.git_commit) return run.git_commit->substr(0, kRevisionDigits);
  // A label may be any text, such as a tag, so it is cut only if it is as long as a hash.
  const auto label = store::LabelOfRun(database, run.run_row, kCommitLabel);
  return label && label->size() == kWholeHash ? label->substr(0, kRevisionDigits) : label;
}

}  // namespace kerneldb::query
