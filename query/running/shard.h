// One machine's share of a sweep: `run --shard i/n`.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/job.h"
#include "query/cli/command.h"

namespace kerneldb::query {

struct Shard {
  int64_t number = 1;  // From 1 to `count`.
  int64_t count = 1;
};

Shard ReadShard(const Invocation& invocation);

// Every job is in exactly one of the shards.
std::vector<engine::Job> JobsOf(const Shard& shard, const std::vector<engine::Job>& jobs);

}  // namespace kerneldb::query
