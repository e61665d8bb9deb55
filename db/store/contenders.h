// Every run that has contended for the first place, not only those that stand today.
//
// A leaderboard forgets a run once its entrant has a newer one. `best` and `records` must not, so
// they read all the runs that passed, and only the few figures of each that decide between them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "db/model/filter.h"
#include "db/store/database.h"

namespace kerneldb::store {

// A run that passed with a time or a rate, and is neither a trial nor retracted.
struct Contender {
  int64_t run_row = 0;
  int64_t group_row = 0;
  double cost = 0;  // Its time, or minus its rate: less is better.
  Time observed;
  Digest digest;
  std::optional<std::string> sitting;

  // Of two equally fast runs, the earlier wins.
  bool Beats(const Contender& other) const {
    return std::tie(cost, observed, digest) < std::tie(other.cost, other.observed, other.digest);
  }
};

// Gives those that the filter admits, in no order. `filter.limit` is not applied.
void ForEachContender(const Database& database, const Filter& filter,
                      const std::function<void(const Contender&)>& take);

// Returns a workload's axes and scalars, and its operation's constants.
struct SizeValue {
  double value = 0;
  bool is_constant = false;  // The operation fixes it.
};
std::map<std::string, SizeValue> SizesOf(const Database& database, int64_t workload_row);

// Returns the macros with which a run's kernel was compiled, in their order: {"TILE", "64"}.
using Defines = std::vector<std::pair<std::string, std::string>>;
Defines DefinesOf(const Database& database, int64_t run_row);

// What a run's operation must at least do, or what its harness said that it did in a second.
struct Throughput {
  std::optional<double> flops, bytes, flops_per_second, bytes_per_second;
};
Throughput ThroughputOf(const Database& database, int64_t run_row);

}  // namespace kerneldb::store
