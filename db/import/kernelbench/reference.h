// The records that every timing of a problem's reference module shares.
#pragma once

#include <string>

#include "db/import/kernelbench/problem.h"

namespace kerneldb::kernelbench {

struct ReferenceRecords {
  Record operation;
  Record workload;
  Implementation implementation;
};

// They last until the next call. Building them costs several times what storing a run does, so they
// are remembered from file to file.
const ReferenceRecords& ReferenceRecordsOf(const Problem& problem, const std::string& dtype,
                                           const Mode& mode);

}  // namespace kerneldb::kernelbench
