// Keeps the `standings` table in step with the runs.
#pragma once

#include <compare>
#include <vector>

#include "db/model/ranking.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {

// An entrant in a comparison group.
struct EntrantInGroup {
  RowId group = 0;
  RowId entrant = 0;

  auto operator<=>(const EntrantInGroup&) const = default;
};

// The entries of `group` and of the groups that differ from it in their metric alone.
std::vector<Entry> ReadEntries(Connection& db, RowId group);

// Call it before committing, with each place in which a run was added, retracted or restored.
void RefreshStandings(Connection& db, std::vector<EntrantInGroup> touched);

}  // namespace kerneldb::store
