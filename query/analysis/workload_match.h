// Whether a sample and a baseline did the same work, and if not, what to do about it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "db/model/facts.h"
#include "db/store/database.h"

namespace kerneldb::query {

class WorkloadMatcher {
 public:
  explicit WorkloadMatcher(const store::Database& database) : database_(database) {}

  // How they differ in sizes or precision, with the remedy. Both are of one numbered problem.
  std::optional<std::string> Difference(const Digest& sample, const Digest& baseline);
  bool HasSizes(const Digest& workload);

 private:
  const WorkloadFacts& FactsOf(const Digest& workload);

  const store::Database& database_;
  std::map<Digest, WorkloadFacts> facts_;
};

}  // namespace kerneldb::query
