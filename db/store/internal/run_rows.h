// A run as rows, and back: writing and reading lie side by side so that they cannot drift apart.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/model/run.h"
#include "db/model/statement.h"
#include "db/store/internal/connection.h"
#include "db/store/internal/record_rows.h"
#include "db/store/internal/standings.h"

namespace kerneldb::store {

// The tables that hold a run's seat and findings, by a column `run`. Each comes before any that it
// refers to.
inline constexpr const char* kTablesOfNotes[] = {
    "paired_ratios",  "seats",     "parents",  "diagnostics", "mismatches",
    "operator_calls", "hot_spots", "counters", "profiles",    "findings"};

// What is known of a run's row before it is written.
struct RunKeys {
  Digest digest;
  RecordTables::Row group;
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

EntrantInGroup EntrantInGroupOf(Connection& db, RowId id);
std::optional<RowId> FindRunRow(Connection& db, const Digest& digest);

// Drops four indexes during a large import, which does not read them, and builds them at its end.
// Two of them are on digests, which are random, so each new entry would land on a page of its own.
// Sorting them all once takes about half that time.
// It lives within one transaction, so no one else ever finds the indexes missing.
class DeferredIndexes {
 public:
  static constexpr int64_t kLeastAdded = 20'000;

  explicit DeferredIndexes(Connection& connection) : db_(connection) {}

  // Call it, with no query under way, for each run that is added. Drops the indexes once this
  // transaction's runs are many, and a good share of all.
  void NoteAdded(RowId run, bool starts_group);
  // Call it before committing, and before FindRunRow.
  void Restore();

 private:
  struct Dropped {
    std::string table;
    std::string name;
    std::string definition;
    std::optional<std::string> statistics;
  };

  Connection& db_;
  // Both since the indexes were last built.
  int64_t added_ = 0;
  int64_t groups_added_ = 0;
  std::vector<Dropped> dropped_;
};

// Throws unless each of the run's signatures holds, for the entrant that this file would credit.
void CheckSignatures(Connection& db, const Run& run);
// The row must have the same notes as `run`.
void InsertSignatures(Connection& db, RowId id, const Run& run);

// Whether one of the signatures that ReadRun gave holds, and its row is as it was written.
bool SignatureHolds(Connection& db, RowId id, const Run& run, const Signature& signature);

bool IsTrusted(Connection& db, const PublicKey& key);
bool HasTrustedSignature(Connection& db, RowId id);

bool HasStatement(Connection& db, const Statement& statement);
void InsertStatement(Connection& db, RowId run, const Statement& statement);
Statement ReadStatement(Connection& db, RowId id);

}  // namespace kerneldb::store
