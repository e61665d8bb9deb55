// Answers `kerneldb compare`: how do two runs, entrants, hosts, labels, campaigns or commits stand
// to one another?
//
// Unlike a leaderboard, this will set anything beside anything that did the same work. But it mixes
// entrants, machines and protocols only as far as it takes to find any pair at all, and says of
// each pair what keeps it from being comparable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/answers/verdict.h"

namespace kerneldb::query {

// The values of --by, in the order of CompareRequest::By.
inline constexpr const char* kComparedByNames[] = {"impl", "host", "label", "campaign", "commit"};

struct CompareRequest {
  enum By { kEntrant, kHost, kLabel, kCampaign, kCommit };

  std::string before;
  std::string after;
  // What those two name, a label being name=value. Without it they are runs, and there is no
  // filter.
  std::optional<By> by;
  Filter filter;
  double threshold = kDefaultThreshold;
};

struct CompareAnswer {
  std::vector<Change> changes;       // The pairs first, and then the series without a partner.
  std::vector<std::string> remarks;  // Their mean ratio, and how the sides differ.
};

// Throws an Error if a side names nothing, or several things, or if the sides share no workload.
CompareAnswer Compare(const store::Database& database, const CompareRequest& request);

}  // namespace kerneldb::query
