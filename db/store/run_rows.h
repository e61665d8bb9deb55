// A run as rows, and back: writing and reading lie side by side so that they cannot drift apart.
#pragma once

#include <optional>

#include "db/model/run.h"
#include "db/store/connection.h"
#include "db/store/record_tables.h"
#include "db/store/row_buffer.h"
#include "db/store/standings.h"

namespace kerneldb::store {

// What is known of a run's row before it is written.
struct RunKeys {
  Digest digest;
  RowId group = 0;
  RecordTables::ImplementationRow implementation;
  std::optional<RowId> external_id;
  std::optional<double> value;
};

class RunInserter {
 public:
  RunInserter(Connection& connection, RecordTables& tables) : db_(connection), tables_(tables) {}

  RowId Insert(const Run& run, const RunKeys& keys, RowId provenance);
  // Call it before committing, and before ReadRun.
  void Flush();

 private:
  void InsertFigures(RowId run, const RunSpec& spec);

  Connection& db_;
  RecordTables& tables_;
  RowBuffer measurements_{db_, "measurements", 5};
  RowBuffer native_metrics_{db_, "native_metrics", 3};
};

// Gives a stored run all that `run` has outside its digest. Its signatures go with its old notes.
void ReplaceNotes(Connection& db, RowId id, const Run& run, const Digest& digest, RowId provenance);
Run ReadRun(Connection& db, RowId id);

Place PlaceOf(Connection& db, RowId id);
std::optional<RowId> FindRunRow(Connection& db, const Digest& digest);

}  // namespace kerneldb::store
