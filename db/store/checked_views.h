// Keeps a forged or moved signature from raising an evidence level in kerneldb's own output.
#pragma once

#include "db/store/connection.h"

namespace kerneldb::store {

// The file's views must work in any SQLite, so they cannot check a signature. This hides them, in
// this connection, behind temporary ones that do.
void CheckSignaturesInViews(Connection& db);

}  // namespace kerneldb::store
