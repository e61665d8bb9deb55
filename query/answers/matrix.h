// Answers `kerneldb matrix`, and the report's heat maps: workloads down, and entrants across.
//
// A matrix has the standing runs of one machine, protocol and metric. Entrants that never met on a
// workload, even through others, have matrices of their own. Every pointer here is into the runs
// that were tabulated.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/store/results.h"

namespace kerneldb::query {

struct Matrix {
  struct Cell {
    const store::Result* run = nullptr;
    // How many times as slow it is as the best of its row. A failure has none, nor has a figure of
    // 0.
    std::optional<double> behind;
    bool wins = false;  // It is the best of its row, or shares that one's rank.
  };
  struct Row {
    const store::Result* best = nullptr;  // A failure, if no run passed.
    std::map<size_t, Cell> cells;         // By entrant. One that was not run has none.
  };
  struct Entrant {
    const store::Result* any = nullptr;
    size_t runs = 0;
    size_t measured = 0;  // On how many of the rows it has a ratio to the best.
    size_t wins = 0;
    std::optional<double> behind;  // The geometric mean over those rows.
  };

  std::vector<Row> rows;          // By operation and sizes.
  std::vector<Entrant> entrants;  // Those with the most rows first, and of them the fastest.
  // Some row has runs from before and after a change of driver or system, which no rank compares.
  bool mixes_environments = false;
};

struct MatrixRuns {
  std::vector<store::Result> runs;
  // How many runs were left out, because their sizes have run again since the problem was edited.
  int64_t outdated = 0;
};

// Returns the standing runs. A campaign, commit or label may have been replaced since, so with such
// a filter it returns each series' newest run that has it.
MatrixRuns SelectMatrixRuns(const store::Database& database, Filter filter);

std::vector<Matrix> Tabulate(std::span<const store::Result* const> runs);

// The values of --metric, in the order of MatrixFigure.
inline constexpr const char* kMatrixFigureNames[] = {"time", "gflops", "gbps", "ratio"};
enum class MatrixFigure { kMeasured, kGigaflops, kGigabytes, kBehind };

// Returns the figure of each cell of a row that has one. kMeasured is in the runs' own unit. The
// rates need the operation's work, which a run of the row may record, or the run's own rate.
std::map<size_t, double> FiguresOf(const store::Database& database, const Matrix::Row& row,
                                   MatrixFigure figure);

}  // namespace kerneldb::query
