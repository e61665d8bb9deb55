#include "db/import/kernelbench/reference.h"

#include <map>
#include <tuple>

namespace kerneldb::kernelbench {

std::shared_ptr<const ReferenceRecords> ReferenceRecordsOf(const Problem& problem,
                                                           const std::string& dtype,
                                                           const Mode& mode) {
  constexpr size_t kMostRemembered = 10'000;
  using Key = std::tuple<std::string, std::string, Digest, std::string>;
  static std::map<Key, std::map<std::string, std::shared_ptr<const ReferenceRecords>>> remembered;
  if (remembered.size() >= kMostRemembered) remembered.clear();

  auto& by_mode = remembered[{problem.file, problem.level,
                              problem.module ? problem.module->digest : Digest(), dtype}];
  if (const auto known = by_mode.find(mode.name); known != by_mode.end()) return known->second;

  ReferenceRecords records;
  if (by_mode.empty()) {
    records.operation = OperationRecord(problem);
    records.workload = WorkloadRecord(problem, records.operation, dtype);
  } else {
    records = *by_mode.begin()->second;
  }
  records.implementation = ReferenceImplementation(problem, records.operation, mode);
  return by_mode[mode.name] = std::make_shared<const ReferenceRecords>(std::move(records));
}

}  // namespace kerneldb::kernelbench
