#include "db/store/reader.h"

#include "db/model/error.h"
#include "db/model/facts.h"
#include "db/store/connection.h"
#include "db/store/record_rows.h"
#include "db/store/run_rows.h"

namespace kerneldb::store {

Run LoadRun(const Database& database, const Digest& digest) {
  Connection& db = database.connection();
  const auto row = FindRunRow(db, digest);
  if (!row) throw Error("{}: no run {}", db.path(), digest.Text());
  return ReadRun(db, *row);
}

FullRun LoadFullRun(const Database& database, const Digest& digest) {
  FullRun full{LoadRun(database, digest)};
  const RunSpec& spec = full.run.spec;
  full.workload = LoadRecord(database, Kind::kWorkload, spec.workload);
  full.operation = LoadRecord(database, Kind::kOperation, ReadWorkload(full.workload).operation);
  full.implementation = LoadImplementation(database, spec.implementation);
  full.protocol = LoadRecord(database, Kind::kProtocol, spec.protocol);
  full.environment = LoadRecord(database, Kind::kEnvironment, spec.environment);
  return full;
}

Record LoadRecord(const Database& database, Kind kind, const Digest& digest) {
  return ReadRecord(database.connection(), kind, digest);
}

Implementation LoadImplementation(const Database& database, const Digest& digest) {
  Connection& db = database.connection();
  return {ReadRecord(db, Kind::kImplementation, digest), ReadProjectOf(db, digest),
          ReadFilesOf(db, digest)};
}

Entrant LoadEntrant(const Database& database, const Digest& implementation) {
  return ReadEntrantOf(database.connection(), implementation);
}

std::optional<std::string> LoadArtifact(const Database& database, const Digest& digest) {
  return database.connection().One<std::string>("SELECT content FROM artifacts WHERE digest = ?",
                                                digest);
}

}  // namespace kerneldb::store
