#include "query/report/winners.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/containers.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "query/answers/wording.h"
#include "query/report/chart.h"

namespace kerneldb::query::report {
namespace {

using MatrixRows = std::vector<const Matrix::Row*>;

bool IsPublicLeaderboard(const MatrixRows& rows) {
  constexpr size_t kMostOfOneTeam = 12;
  std::set<std::string_view> entrants;
  std::set<std::string_view> projects;
  for (const Matrix::Row* row : rows) {
    for (const auto& [place, cell] : row->cells) {
      if (!cell.run->source_native || cell.run->campaign) continue;
      entrants.insert(cell.run->implementation);
      projects.insert(cell.run->project);
    }
  }
  return entrants.size() > kMostOfOneTeam && projects.size() > 2;
}

double MeanBehind(const Contestant& contestant) {
  return contestant.behind.empty() ? INFINITY : GeometricMean(contestant.behind).value;
}

// `cells` has each contestant's best.
void CountWorkload(const std::map<std::string, const Matrix::Cell*>& cells,
                   std::map<std::string, Contestant>& tally) {
  const int64_t winners =
      std::ranges::count_if(cells, [](const auto& each) { return each.second->wins; });
  std::optional<double> next;
  for (const auto& [name, cell] : cells) {
    if (!cell->wins && cell->behind) next = std::min(next.value_or(*cell->behind), *cell->behind);
  }
  for (const auto& [name, cell] : cells) {
    Contestant& contestant = tally[name];
    contestant.name = name;
    ++contestant.entered;
    if (cell->behind) contestant.behind.push_back(*cell->behind);
    contestant.ties += cell->wins && winners > 1 ? 1 : 0;
    contestant.wins += cell->wins ? 1 : 0;
    if (cell->wins && winners == 1 && next) {
      contestant.leads.push_back(*next / cell->behind.value_or(1));
    }
  }
}

Tournament TournamentOf(const Site& site, const MatrixRows& rows) {
  const store::Result& any = *rows.front()->best;
  Tournament tournament{MachineOf(any), any.protocol};
  const bool by_project = IsPublicLeaderboard(rows);
  std::map<std::string, Contestant> tally;
  for (const Matrix::Row* row : rows) {
    std::map<std::string, const Matrix::Cell*> cells;
    for (const auto& [place, cell] : row->cells) {
      const bool is_its_project = by_project && cell.run->project != cell.run->implementation;
      const Matrix::Cell*& held =
          cells[is_its_project ? cell.run->project : site.NameOf(*cell.run)];
      if (held == nullptr || std::pair(!cell.wins, cell.behind.value_or(INFINITY)) <
                                 std::pair(!held->wins, held->behind.value_or(INFINITY))) {
        held = &cell;
      }
    }
    if (cells.size() < 2 || !row->best->passed()) continue;
    ++tournament.workloads;
    CountWorkload(cells, tally);
  }
  for (auto& [name, contestant] : tally) tournament.contestants.push_back(std::move(contestant));
  SortBy(tournament.contestants, [&](const Contestant& each) {
    return std::tuple(tournament.workloads - each.wins, tournament.workloads - each.entered,
                      MeanBehind(each));
  });
  return tournament;
}

View ContestantRow(const Tournament& tournament, const Contestant& contestant) {
  const double behind = MeanBehind(contestant);
  const bool is_single = tournament.workloads == 1;
  const size_t most_wins = tournament.contestants.front().wins;
  return {{"name", contestant.name},
          {"leads", contestant.wins == most_wins},
          {"bar",
           Place(is_single ? std::min(100 / behind, 100.0) : 100.0 * contestant.wins / most_wins)},
          {"wins", is_single ? "" : std::to_string(contestant.wins)},
          {"entered",
           contestant.entered < tournament.workloads ? std::to_string(contestant.entered) : ""},
          {"behind", contestant.behind.empty() ? "failed" : FormatRatio(behind)}};
}

}  // namespace

std::string Tournament::Verdict() const {
  const Contestant& first = contestants[0];
  const Contestant& second = contestants[1];
  const int64_t level = std::ranges::count(contestants, first.wins, &Contestant::wins);
  if (level > 1) {
    const std::string who = level == 2
                                ? fmt::format("{} and {}", first.name, second.name)
                                : fmt::format("{} and {}", first.name, Count(level - 1, "other"));
    return workloads == 1 ? who + " tie."
                          : fmt::format("{} each win {} of {}.", who, first.wins,
                                        Count(workloads, "workload"));
  }
  const size_t leads = first.leads.size();
  const std::string lead = leads == 0 ? ""
                                      : "by " + GainText(GeometricMean(first.leads).value) +
                                            (leads > 1 ? " on average" : "");
  if (workloads == 1) {
    return leads == 0 ? fmt::format("Only {} passes.", first.name)
                      : fmt::format("{} wins, {} over {}.", first.name, lead, second.name);
  }
  const std::string wins =
      fmt::format("{} wins {} of {}", first.name, first.wins, Count(workloads, "workload"));
  if (leads == first.wins) return fmt::format("{}, {}.", wins, lead);
  std::vector<std::string> ways;
  for (const auto& [count, way] : {std::pair(leads, "outright, " + lead),
                                   {first.ties, "in a tie"},
                                   {first.wins - leads - first.ties, "where the others failed"}}) {
    if (count > 0) ways.push_back(fmt::format("{} {}", count, way));
  }
  return fmt::format("{}: {}.", wins, Join(ways, "; "));
}

std::vector<Tournament> TournamentsOf(const Site& site, std::span<const Matrix* const> matrices) {
  std::map<std::pair<std::string, std::string>, MatrixRows> by_machine;
  for (const Matrix* matrix : matrices) {
    const store::Result& any = *matrix->rows.front().best;
    Append(by_machine[{MachineOf(any), any.protocol}], PointersTo(matrix->rows));
  }
  std::vector<Tournament> tournaments;
  for (const auto& [key, rows] : by_machine) {
    Tournament tournament = TournamentOf(site, rows);
    if (tournament.workloads > 0) tournaments.push_back(std::move(tournament));
  }
  SortBy(tournaments, [](const Tournament& each) {
    return std::pair(-static_cast<int64_t>(each.workloads), -std::ssize(each.contestants));
  });
  return tournaments;
}

Views WinnerCards(std::span<const Tournament> tournaments) {
  constexpr size_t kMostRows = 5;
  Views cards;
  for (const Tournament& tournament : tournaments) {
    Views rows;
    for (const Contestant& contestant : tournament.contestants) {
      if (rows.size() < kMostRows) rows.push_back(ContestantRow(tournament, contestant));
    }
    const int64_t others = tournament.contestants.size() - rows.size();
    cards.push_back({{"machine", tournament.machine},
                     {"protocol", tournament.protocol},
                     {"verdict", tournament.Verdict()},
                     {"counts_wins", tournament.workloads > 1},
                     {"rows", std::move(rows)},
                     {"others", others > 0 ? Count(others, "other") : ""}});
  }
  return cards;
}

}  // namespace kerneldb::query::report
