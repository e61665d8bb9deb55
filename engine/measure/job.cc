#include "engine/measure/job.h"

#include "base/text.h"
#include "engine/measure/comparison.h"

namespace kerneldb::engine {

std::string Job::WorkloadTitle() const {
  return operation->description().name + (swept.empty() ? "" : " ") + swept;
}

std::string Job::Title() const {
  return WorkloadTitle() + ' ' + implementation->identity().entrant +
         (role == kAsked ? "" : " (--against)");
}

std::string LogWithVerdict(std::string_view log, Status status, const std::string& message) {
  std::string text = ValidUtf8(log);
  if (status == Status::kPassed) return text;
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  return text + "kerneldb: " + message + '\n';
}

Workload AsJudged(const Workload& workload, const Protocol& protocol) {
  Workload judged = workload;
  std::optional<double> plain = workload.plain_tolerance;
  if (protocol.rules == Protocol::kUpstream) {
    plain = workload.InputPrecision().UsualTolerance();
  }
  if (plain && protocol.kind == Protocol::kKernelBench) {
    judged.tolerance = {.absolute = *plain, .relative = *plain, .comparator = kPlainComparator};
  }
  return judged;
}

}  // namespace kerneldb::engine
