// Which runs stand, and their ranks. Nothing here depends on the order of its input.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "db/model/comparison.h"
#include "db/model/digest.h"
#include "db/model/time.h"

namespace kerneldb {

// An entrant's newest run in one comparison group, trials and retracted runs aside.
struct Entry {
  int64_t group = 0;
  int64_t entrant = 0;
  Time observed_at;
  Digest digest;
  bool passed = false;
  bool source_native = false;
  Better better = Better::kNeither;
  std::optional<double> value;
  std::optional<std::array<double, 2>> interval;

  // What Rank decides.
  bool standing = false;
  std::optional<int64_t> rank;
};

// Takes the entries of all the groups that share a workload, protocol and environment, because a
// failure has no value, and so lies in another group than the result that it unranks.
void Rank(std::span<Entry> entries);

}  // namespace kerneldb
