// Gives back the room of old logs, raw samples and trials.
//
// A run names its log and samples by their digests, so it is whole without them, as an imported run
// often is. A trial never counted, so no rank changes when it goes. `verify` agrees afterwards.
#pragma once

#include <cstdint>
#include <functional>

#include "db/model/filter.h"
#include "db/store/database.h"

namespace kerneldb::store {

struct PruneRequest {
  Filter filter;
  Time before;  // Only runs that were observed earlier lose anything.
  bool logs = true;
  bool samples = true;
  bool trials = true;
  // Whether a run that stands, or is its group's fastest ever, loses its log and samples too. One
  // that is signed, or that someone has flagged or attested, never does; nor does such a trial go,
  // or one that is a run's parent.
  bool standing = false;
};

struct PrunePlan {
  struct Part {
    int64_t count = 0;
    int64_t bytes = 0;
  };

  Part logs, samples;
  Part trials;          // Its bytes are those of the logs, samples and sources that go with them.
  int64_t spared = 0;   // Old runs that keep their log or samples, or that stay though trials.
  int64_t demoted = 0;  // Runs whose evidence falls from reproducible to reported.
};

// Shows the plan to `approve`, and carries it out if that returns true, all in one transaction.
// The file is no smaller until it is compacted.
void Prune(Database& database, const PruneRequest& request,
           const std::function<bool(const PrunePlan&)>& approve);

// Rewrites the file without its free pages, which takes room for a temporary copy.
void Compact(Database& database);

}  // namespace kerneldb::store
