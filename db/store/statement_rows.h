// A statement as a row, and back.
#pragma once

#include "db/model/statement.h"
#include "db/store/connection.h"

namespace kerneldb::store {

bool HasStatement(Connection& db, const Statement& statement);
void InsertStatement(Connection& db, RowId run, const Statement& statement);
Statement ReadStatement(Connection& db, RowId id);

}  // namespace kerneldb::store
