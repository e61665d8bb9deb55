#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/containers.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "query/answers/wording.h"
#include "query/report/pages.h"

namespace kerneldb::query::report {
namespace {

// The legend in templates/heat_map.html names these steps.
std::string HeatOf(bool wins, double behind) {
  constexpr double kSteps[] = {1.1, 1.5, 3};
  return fmt::format("h{}", wins ? 0 : 1 + std::ranges::upper_bound(kSteps, behind) - kSteps);
}

View HeatCell(const Site& site, const Matrix::Cell& cell, bool is_contested) {
  const bool is_heated = is_contested && cell.behind;
  return {{"href", site.RunPath(cell.run->run_id)},
          {"result", cell.run->passed() ? ResultText(*cell.run) : "failed"},
          {"heat", !cell.run->passed() ? "bad"
                   : is_heated         ? HeatOf(cell.wins, *cell.behind)
                                       : ""},
          {"behind", is_heated && !cell.wins ? FormatRatio(*cell.behind) : ""}};
}

// Returns the places of the entrants that get a column. If there are too many, a project's first is
// shown before another's second, since a leader's submissions are often much alike.
std::vector<size_t> ColumnsOf(const Matrix& matrix) {
  constexpr size_t kMostColumns = 6;
  std::vector<size_t> places(matrix.entrants.size());
  std::iota(places.begin(), places.end(), 0);
  if (places.size() <= kMostColumns) return places;
  std::map<std::string_view, int> seen;
  SortBy(places, [&](size_t place) { return seen[matrix.entrants[place].any->project]++; });
  places.resize(kMostColumns - 1);
  std::ranges::sort(places);
  return places;
}

View HeatRow(const Site& site, const Matrix& matrix, const Matrix::Row& row,
             std::span<const size_t> columns, const WorkloadNames& names) {
  Views cells;
  for (const size_t entrant : columns) {
    const auto cell = row.cells.find(entrant);
    cells.push_back(cell == row.cells.end() ? View{{"result", "–"}, {"href", ""}}
                                            : HeatCell(site, cell->second, row.cells.size() > 1));
  }
  View best;
  if (columns.size() < matrix.entrants.size() && row.best->rank) best = RunRow(site, *row.best);
  return {{"sizes", names.Of(row.best->workload_row, WorkloadNames::kUnshared)},
          {"cells", std::move(cells)},
          {"best", std::move(best)}};
}

}  // namespace

View HeatMapView(const Site& site, const Matrix& matrix) {
  const std::vector<size_t> columns = ColumnsOf(matrix);
  WorkloadNames names;
  const store::Result* any = matrix.rows.front().best;
  for (const Matrix::Row& row : matrix.rows) {
    names.Add(*row.best);
    if (row.best->rank) any = row.best;
  }
  Views rows;
  rows.reserve(matrix.rows.size());
  for (const Matrix::Row& row : matrix.rows) {
    rows.push_back(HeatRow(site, matrix, row, columns, names));
  }
  Views entrants;
  for (const Matrix::Entrant& entrant : matrix.entrants) {
    const bool is_partial = entrant.measured < matrix.rows.size();
    entrants.push_back({{"name", site.NameOf(*entrant.any)},
                        {"behind", entrant.behind ? FormatRatio(*entrant.behind) : "–"},
                        {"of", is_partial ? std::to_string(entrant.measured) : ""},
                        {"wins", std::to_string(entrant.wins)}});
  }
  Views shown;
  shown.reserve(columns.size());
  for (const size_t place : columns) shown.push_back(entrants[place]);
  const bool has_more = shown.size() < entrants.size();
  return {{"machine", MachineOf(*any)},
          {"shared", names.Shared()},
          {"protocol", any->protocol},
          {"measure", BetterText(*any)},
          {"is_contested", entrants.size() > 1},
          {"mixes_environments", matrix.mixes_environments},
          {"columns", std::move(shown)},
          {"rows", std::move(rows)},
          {"all", has_more ? Count(std::ssize(entrants), "entrant") : ""},
          {"entrants", has_more ? std::move(entrants) : Views()}};
}

}  // namespace kerneldb::query::report
