// Answers `kerneldb best`: which kernel has ever been the fastest at these sizes on this machine?
//
// A leaderboard has each entrant's newest run. One who wants a kernel to use wants the fastest
// revision instead, even if a later one is slower or broken, and under whichever driver it ran.
// Runs under different protocols measured different things, so each protocol has its own winner.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/store/contenders.h"
#include "db/store/results.h"

namespace kerneldb::query {

struct Winner {
  // How its sizes lie to those that were asked for.
  enum Match { kExact, kBelow, kAbove };

  store::Result run;
  Match match = kExact;
  std::optional<std::string> source_url;
  store::Defines defines;
  std::map<std::string, store::SizeValue> sizes;

  std::string_view MatchName() const;
};

enum class Contest { kAllRuns, kRunsWithDefines };

// Returns them by operation, machine and workload. The filter says which runs compete, except for
// its sizes of the form NAME=NUMBER: where an operation has no run at those on a machine, it gives
// the nearest on each side.
std::vector<Winner> FindBest(const store::Database& database, const Filter& filter,
                             Contest contest);

// Returns a header for C and C++, with a table of the winners' sizes and macros for each operation.
// Throws an Error if an operation's winners are of several machines or protocols.
std::string BestHeader(std::span<const Winner> winners);

}  // namespace kerneldb::query
