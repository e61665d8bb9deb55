#include "db/import/kernelbench/reference.h"

#include "db/model/canonical_text.h"
#include "db/model/memo.h"

namespace kerneldb::kernelbench {

const ReferenceRecords& ReferenceRecordsOf(const Problem& problem, const std::string& dtype,
                                           const Mode& mode) {
  static Memo<std::string, ReferenceRecords, 10'000> in_any_mode;
  static Memo<std::string, ReferenceRecords, 10'000> in_one_mode;
  std::string key = problem.module ? problem.module->digest.Hex() : "";
  for (const std::string* part : {&dtype, &problem.level, &problem.file}) AppendString(key, *part);
  return in_one_mode.Get(mode.name + '\0' + key, [&] {
    ReferenceRecords records = in_any_mode.Get(key, [&] {
      const Record operation = OperationRecord(problem);
      return ReferenceRecords{operation, WorkloadRecord(problem, operation, dtype)};
    });
    records.implementation = ReferenceImplementation(problem, records.operation, mode);
    return records;
  });
}

}  // namespace kerneldb::kernelbench
