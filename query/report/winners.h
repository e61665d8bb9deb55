// Who wins on each machine, how often, and by how much.
//
// Only workloads on which two or more contestants have run count, and a failure loses. A contestant
// is an entrant, except on a public leaderboard: there every submission is an entrant of its own,
// and the project that sent it is the contestant.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "query/answers/matrix.h"
#include "query/report/site.h"

namespace kerneldb::query::report {

struct Contestant {
  std::string name;
  size_t entered = 0;
  size_t wins = 0;  // Shared ones too.
  size_t ties = 0;
  std::vector<double> leads;   // For each win over one that passed, how many times as slow that is.
  std::vector<double> behind;  // Where it passed, how many times as slow it is as the winner.
};

struct Tournament {
  std::string machine;
  std::string protocol;
  size_t workloads = 0;
  std::vector<Contestant> contestants;  // At least two, with the most wins first.

  // "tiled wins 7 of 10 workloads, by 12% on average."
  std::string Verdict() const;
};

// Returns the largest first.
std::vector<Tournament> TournamentsOf(const Site& site, std::span<const Matrix* const> matrices);

// For templates/winners.html.
Views WinnerCards(std::span<const Tournament> tournaments);

}  // namespace kerneldb::query::report
