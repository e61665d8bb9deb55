#include "engine/measure/job.h"

#include "engine/measure/comparison.h"

namespace kerneldb::engine {

std::string Job::WorkloadTitle() const {
  return operation->description().name + (swept.empty() ? "" : " ") + swept;
}

std::string Job::Title() const {
  return WorkloadTitle() + ' ' + implementation->identity().entrant +
         (role == kAsked ? "" : " (--against)");
}

Workload AsJudged(const Workload& workload, const Protocol& protocol) {
  Workload judged = workload;
  if (const auto& plain = workload.plain_tolerance;
      plain && protocol.kind == Protocol::kKernelBench) {
    judged.tolerance = {.absolute = *plain, .relative = *plain, .comparator = kPlainComparator};
  }
  return judged;
}

}  // namespace kerneldb::engine
