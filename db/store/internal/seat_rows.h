// A run's seat in its sitting as rows, and back.
#pragma once

#include <optional>

#include "db/model/sitting.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {

void InsertSeat(Connection& db, RowId run, const Seat& seat);
std::optional<Seat> ReadSeat(Connection& db, RowId run);

}  // namespace kerneldb::store
