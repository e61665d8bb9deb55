// What an importer or the runner hands to the store.
#pragma once

#include <string>
#include <vector>

#include "db/model/record.h"
#include "db/model/run.h"
#include "db/model/statement.h"

namespace kerneldb {

// Records refer to one another by digest. Each one referred to is in this batch or already
// stored; repeating a stored one is harmless.
struct Batch {
  std::vector<Record> operations;
  std::vector<Record> workloads;
  std::vector<Implementation> implementations;
  std::vector<Record> protocols;
  std::vector<Record> environments;
  std::vector<std::string> artifacts;  // Logs and raw samples, kept under their digests.
  std::vector<Run> runs;

  // The source does not date its entries, so a run that differs from a stored one in its date
  // alone is the same observation.
  bool undated = false;

  std::vector<Record> projects;       // Besides those that the implementations bring.
  std::vector<Statement> statements;  // About these runs, or stored ones.
  // They are someone else's, so a retraction is taken only if a trusted key signed it.
  bool doubt_retractions = false;

  // The list for any kind but implementations and runs.
  std::vector<Record>& RecordsOf(Kind kind) {
    if (kind == Kind::kProject) return projects;
    if (kind == Kind::kOperation) return operations;
    if (kind == Kind::kProtocol) return protocols;
    return kind == Kind::kEnvironment ? environments : workloads;
  }
};

}  // namespace kerneldb
