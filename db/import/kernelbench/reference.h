// The records that every timing of a problem's reference module shares.
#pragma once

#include <memory>
#include <string>

#include "db/import/kernelbench/problem.h"

namespace kerneldb::kernelbench {

struct ReferenceRecords {
  Record operation;
  Record workload;
  Implementation implementation;
};

// Remembered from file to file: building them costs several times what storing a run does.
std::shared_ptr<const ReferenceRecords> ReferenceRecordsOf(const Problem& problem,
                                                           const std::string& dtype,
                                                           const Mode& mode);

}  // namespace kerneldb::kernelbench
