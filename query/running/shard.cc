#include "query/running/shard.h"

#include "db/model/error.h"
#include "db/model/text.h"
#include "engine/job.h"
#include "query/cli/invocation.h"

namespace kerneldb::query {

Shard ReadShard(const Invocation& invocation) {
  const std::optional<std::string> text = invocation.Text("shard");
  if (!text) return {};
  const std::vector<std::string> parts = Split(*text, '/');
  const Shard shard{ParseInteger(parts.front()).value_or(0),
                    ParseInteger(parts.back()).value_or(0)};
  if (parts.size() == 2 && shard.number >= 1 && shard.number <= shard.count) return shard;
  throw UsageError("--shard takes i/n, with i from 1 to n, such as 2/8; not '{}'", *text);
}

// Whole workloads are dealt out in turn, so that a workload's entrants meet on one machine. Only
// if there are too few to go round is it the jobs.
std::vector<engine::Job> JobsOf(const Shard& shard, const std::vector<engine::Job>& jobs) {
  std::vector<int64_t> workload_of;
  int64_t workloads = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (i == 0 || jobs[i].workload != jobs[i - 1].workload) ++workloads;
    workload_of.push_back(workloads - 1);
  }
  std::vector<engine::Job> share;
  for (int64_t i = 0; i < std::ssize(jobs); ++i) {
    const int64_t turn = workloads >= shard.count ? workload_of[i] : i;
    if (turn % shard.count == shard.number - 1) share.push_back(jobs[i]);
  }
  return share;
}

}  // namespace kerneldb::query
