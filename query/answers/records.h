// Answers `kerneldb records`: which runs beat all the earlier ones of their comparison group?
//
// A group's runs are taken in order of time, and the better first where several have one time. The
// runs of a sitting have one time. A run that is strictly better than all before it sets a record,
// and so does the group's first. That is KernelIndex's rule. It goes by the figures alone, so a
// record may lie within the noise.
#pragma once

#include <optional>
#include <vector>

#include "db/store/results.h"

namespace kerneldb::query {

struct RecordRun {
  store::Result run;
  std::optional<store::Result> previous;  // The record that it beat.
  std::optional<Time> beaten_at;          // Unless it still stands.

  // Returns how many times as fast it is as the record that it beat.
  std::optional<double> Speedup() const;
  double DaysStood(Time today) const;
};

// Returns them by operation, machine and workload, and then the oldest first. The filter chooses
// among the records, and does not change what is one. Its limit keeps the newest. Runs after
// `until` have not happened yet.
std::vector<RecordRun> FindRecords(const store::Database& database, const Filter& filter,
                                   std::optional<Time> until = std::nullopt);

}  // namespace kerneldb::query
