#include "query/answers/workload_names.h"

#include <algorithm>
#include <set>

#include "base/containers.h"
#include "base/text.h"
#include "query/answers/wording.h"

namespace kerneldb::query {

std::vector<std::string> FactsIn(std::string_view text) {
  std::vector<std::string> facts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(kFactSeparator, start), text.size());
    facts.emplace_back(text.substr(start, end - start));
    start = end + kFactSeparator.size();
  }
  return facts;
}

void WorkloadNames::Add(const store::Result& run) {
  if (workloads_.contains(run.workload_row)) return;
  Named& named = workloads_[run.workload_row] = {OperationOf(run), FactsIn(run.workload)};
  named.in_label = named.facts.size();
  named.digest = Digest::Parse(run.workload_digest).value().Hex().substr(0, 6);
  Append(named.facts, FactsIn(run.scalars));
  for (Tally* tally : {&all_, &by_operation_[named.operation]}) {
    ++tally->workloads;
    for (const std::string& fact : std::set(named.facts.begin(), named.facts.end())) {
      ++tally->with_fact[fact];
    }
  }
  ++lookalikes_[{named.operation, named.facts}];
}

std::string WorkloadNames::Shared() const {
  if (workloads_.empty()) return "";
  const Named& any = workloads_.begin()->second;
  std::vector<std::string> facts(any.facts.begin(), any.facts.begin() + any.in_label);
  std::erase_if(facts, [&](const std::string& fact) { return !all_.AllHave(fact); });
  return Join(facts, kFactSeparator);
}

std::string WorkloadNames::Of(int64_t workload_row, Detail detail) const {
  const Named& named = workloads_.at(workload_row);
  std::vector<std::string> said;
  for (size_t i = 0; const std::string& fact : named.facts) {
    const bool is_wanted =
        i++ < named.in_label && (detail == kWhole || (detail == kUnshared && !all_.AllHave(fact)));
    if (!is_wanted && by_operation_.at(named.operation).AllHave(fact)) continue;
    const size_t equals = said.emplace_back(fact).find(" = ");
    if (detail != kWhole && equals != std::string::npos) said.back().replace(equals, 3, "=");
  }
  if (lookalikes_.at({named.operation, named.facts}) > 1) said.push_back('#' + named.digest);
  return Join(said, detail == kWhole ? kFactSeparator : " ");
}

}  // namespace kerneldb::query
