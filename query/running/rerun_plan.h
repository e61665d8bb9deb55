// Which of the runs that `rerun` was given can be measured here, and under what provenance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/store/database.h"
#include "db/store/result.h"
#include "engine/request.h"
#include "engine/rerun/planner.h"
#include "query/cli/command.h"

namespace kerneldb::query {

struct Rerun {
  store::Result original;
  std::optional<engine::PlannedRerun> planned;
  std::string obstacle;  // Why it is not planned.
  Provenance provenance;
  bool trial = false;
};

// Executes no stored source that the user has not run before, or vouched for.
std::vector<Rerun> PlanReruns(const Invocation& invocation, const store::Database& database,
                              const engine::Request& base);

}  // namespace kerneldb::query
