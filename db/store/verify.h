// Recomputes all that a database could be lying about.
//
// Anyone can edit a SQLite file. So every digest, derived column, signature and rank is worked out
// again from the rows, and the schema is compared with this build's. Nothing is repaired.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "db/store/database.h"

namespace kerneldb::store {

struct Disagreement {
  std::string table;
  std::string row;  // The start of its digest, which for a run is its run_id; else its name or id.
  std::string problem;
};

// How much was checked.
struct Checked {
  int64_t runs = 0;
  int64_t records = 0;  // Those that runs share, artifacts and statements.
  int64_t groups = 0;
  int64_t signatures = 0;
};

// Calls `report` for each disagreement, and goes on, even past a row that cannot be read.
// `progress` is told what fraction of the runs is done.
Checked Verify(const Database& database, const std::function<void(const Disagreement&)>& report,
               const std::function<void(double)>& progress);

}  // namespace kerneldb::store
