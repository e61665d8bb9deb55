// A run's findings and its parent as rows, and back.
#pragma once

#include "db/model/run.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {

void InsertFindings(Connection& db, RowId id, const Run& run);
void ReadFindings(Connection& db, RowId id, Run& run);

}  // namespace kerneldb::store
