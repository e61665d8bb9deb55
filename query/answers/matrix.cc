#include "query/answers/matrix.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/containers.h"
#include "base/statistics.h"
#include "db/store/contenders.h"
#include "db/store/series.h"
#include "query/answers/standing.h"
#include "query/answers/wording.h"

namespace kerneldb::query {
namespace {

using store::Result;
// For each workload, and each of its entrants, the newest standing run.
using Meetings = std::map<int64_t, std::map<int64_t, const Result*>>;

bool IsRankable(const Result& run) {
  return run.passed() && run.value && BetterFor(run.unit.value_or("")) != Better::kNeither;
}

// Runs that have been replaced have no rank, and those of two groups have none in common.
bool AreRankedTogether(const Result& a, const Result& b) {
  return a.rank && b.rank && a.group_row == b.group_row;
}

// A failure measured nothing, so it takes the metric of a run that passed in its place, or else on
// its machine.
std::map<Venue, Meetings> MeetingsByVenue(std::span<const Result* const> runs) {
  const auto unmeasured = [](const Result& run) {
    Venue venue = Venue::Of(run);
    venue.metric = {};
    return venue;
  };
  std::map<Venue, std::map<int64_t, Venue>> measured;
  for (const Result* run : runs) {
    if (IsRankable(*run)) {
      measured[unmeasured(*run)].try_emplace(run->workload_row, Venue::Of(*run));
    }
  }
  std::map<Venue, Meetings> meetings;
  for (const Result* run : runs) {
    if (run->passed() && !IsRankable(*run)) continue;
    Venue venue = run->passed() ? Venue::Of(*run) : unmeasured(*run);
    if (const auto near = measured.find(venue); !run->passed() && near != measured.end()) {
      const auto own = near->second.find(run->workload_row);
      venue = (own != near->second.end() ? own : near->second.begin())->second;
    }
    const Result*& held = meetings[venue][run->workload_row][run->entrant_row];
    if (held == nullptr || held->observed < run->observed) held = run;
  }
  return meetings;
}

// Splits the workloads into sets that share no entrant. `leads_to` is a union-find forest of those.
std::vector<Meetings> SplitStrangers(Meetings meetings) {
  std::map<int64_t, int64_t> leads_to;
  const auto root = [&](int64_t entrant) {
    for (int64_t* next = &leads_to.try_emplace(entrant, entrant).first->second; *next != entrant;
         next = &leads_to.at(entrant)) {
      entrant = *next = leads_to.at(*next);
    }
    return entrant;
  };
  for (const auto& [workload, runs] : meetings) {
    const int64_t first = root(runs.begin()->first);
    for (const auto& [entrant, run] : runs) leads_to[root(entrant)] = first;
  }
  std::map<int64_t, Meetings> by_root;
  for (auto& [workload, runs] : meetings) {
    Meetings& part = by_root[root(runs.begin()->first)];
    part[workload] = std::move(runs);
  }
  std::vector<Meetings> parts;
  parts.reserve(by_root.size());
  for (auto& [entrant, part] : by_root) parts.push_back(std::move(part));
  return parts;
}

bool IsAhead(const Result& a, const Result& b) {
  if (!a.passed() || !b.passed()) return a.passed();
  if (AreRankedTogether(a, b) && a.rank != b.rank) return a.rank < b.rank;
  return BetterFor(*a.unit) == Better::kLower ? a.value < b.value : a.value > b.value;
}

Matrix::Cell CellOf(const Result& run, const Result& best) {
  if (!run.passed()) return {&run};
  const std::optional<Estimate> paired = PairedRatioOf(run.seat, best.seat);
  return {&run,
          &run == &best ? 1
          : paired      ? paired->value
                        : TimesAsFast(best, run),
          AreRankedTogether(run, best) ? run.rank == best.rank : run.value == best.value};
}

// Its cells are still by their entrants' rows in the database.
Matrix::Row RowOf(const std::map<int64_t, const Result*>& runs) {
  Matrix::Row row{runs.begin()->second};
  for (const auto& [entrant, run] : runs) {
    if (IsAhead(*run, *row.best)) row.best = run;
  }
  for (const auto& [entrant, run] : runs) row.cells[entrant] = CellOf(*run, *row.best);
  return row;
}

Matrix MatrixOf(const Meetings& meetings) {
  Matrix matrix;
  std::map<size_t, std::pair<Matrix::Entrant, std::vector<double>>> tallies;
  for (const auto& [workload, runs] : meetings) {
    const Matrix::Row& row = matrix.rows.emplace_back(RowOf(runs));
    for (const auto& [entrant_row, cell] : row.cells) {
      auto& [entrant, ratios] = tallies[entrant_row];
      entrant.any = cell.run;
      ++entrant.runs;
      entrant.measured += cell.behind ? 1 : 0;
      entrant.wins += cell.wins ? 1 : 0;
      if (cell.behind) ratios.push_back(*cell.behind);
      matrix.mixes_environments |= cell.run->environment_digest != row.best->environment_digest;
    }
  }
  for (auto& [entrant_row, tally] : tallies) {
    if (!tally.second.empty()) tally.first.behind = GeometricMean(tally.second).value;
    matrix.entrants.push_back(tally.first);
  }
  SortBy(matrix.entrants, [&](const Matrix::Entrant& entrant) {
    return std::tuple(matrix.rows.size() - entrant.measured, entrant.behind,
                      entrant.any->implementation);
  });
  std::map<size_t, size_t> places;
  for (size_t i = 0; i < matrix.entrants.size(); ++i) {
    places[matrix.entrants[i].any->entrant_row] = i;
  }
  for (Matrix::Row& row : matrix.rows) {
    for (const auto& [entrant_row, cell] : std::exchange(row.cells, {})) {
      row.cells[places.at(entrant_row)] = cell;
    }
  }
  SortBy(matrix.rows, [](const Matrix::Row& row) { return ReadingOrder(*row.best); });
  return matrix;
}

}  // namespace

MatrixRuns SelectMatrixRuns(const store::Database& database, Filter filter) {
  MatrixRuns chosen;
  if (filter.campaigns.empty() && filter.labels.empty() && !filter.commit) {
    chosen.runs = store::SelectResults(database, store::Listing::kStanding, filter);
  } else {
    filter.limit = 1;
    for (store::Series& series : store::SelectSeries(database, filter, store::Trials::kLeaveOut)) {
      chosen.runs.push_back(std::move(series.newest));
    }
  }
  const auto place = [](const Result& run) {
    return std::tuple(OperationOf(run), run.workload, run.scalars, MachineOf(run), run.protocol,
                      run.source);
  };
  std::map<decltype(place({})), std::pair<Time, std::string>> newest;
  for (const Result& run : chosen.runs) {
    auto& held = newest[place(run)];
    held = std::max(held, {run.observed, run.operation_digest});
  }
  chosen.outdated = std::erase_if(chosen.runs, [&](const Result& run) {
    return !run.source_native && run.operation_digest != newest.at(place(run)).second;
  });
  return chosen;
}

std::vector<Matrix> Tabulate(std::span<const Result* const> runs) {
  std::vector<Matrix> matrices;
  for (auto& [venue, meetings] : MeetingsByVenue(runs)) {
    for (const Meetings& part : SplitStrangers(std::move(meetings))) {
      matrices.push_back(MatrixOf(part));
    }
  }
  SortBy(matrices, [](const Matrix& matrix) { return ReadingOrder(*matrix.rows.front().best); });
  return matrices;
}

std::map<size_t, double> FiguresOf(const store::Database& database, const Matrix::Row& row,
                                   MatrixFigure figure) {
  std::map<size_t, double> figures;
  std::optional<double> work;
  for (const auto& [entrant, cell] : row.cells) {
    if (!cell.run->passed()) continue;
    if (figure == MatrixFigure::kMeasured) figures[entrant] = *cell.run->value;
    if (figure == MatrixFigure::kBehind && cell.behind) figures[entrant] = *cell.behind;
    if (figure != MatrixFigure::kGigaflops && figure != MatrixFigure::kGigabytes) continue;
    const store::Throughput said = store::ThroughputOf(database, cell.run->run_row);
    const bool is_flops = figure == MatrixFigure::kGigaflops;
    if (!work) work = is_flops ? said.flops : said.bytes;
    if (const auto rate = is_flops ? said.flops_per_second : said.bytes_per_second) {
      figures[entrant] = *rate / 1e9;
    }
  }
  for (const auto& [entrant, cell] : row.cells) {
    if (work && cell.run->passed() && cell.run->latency_ms > 0) {
      figures[entrant] = *work / *cell.run->latency_ms / 1e6;
    }
  }
  return figures;
}

}  // namespace kerneldb::query
