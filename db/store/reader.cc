#include "db/store/reader.h"

#include "db/model/error.h"
#include "db/model/facts.h"
#include "db/store/connection.h"
#include "db/store/record_tables.h"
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
  Connection& db = database.connection();
  Query query = db.Select(fmt::format("SELECT metadata, spec, {} FROM {} WHERE digest = ?",
                                      kind == Kind::kWorkload ? "is_suite" : "0", TableOf(kind)),
                          digest);
  if (!query.Next()) throw Error("{}: no {} {}", db.path(), KindName(kind), digest.Text());
  Record record{.kind = kind, .digest = digest};
  query.Read(record.metadata, record.spec);
  if (query.Get<bool>()) record.kind = Kind::kWorkloadSuite;
  return record;
}

Implementation LoadImplementation(const Database& database, const Digest& digest) {
  Connection& db = database.connection();
  Implementation implementation{LoadRecord(database, Kind::kImplementation, digest)};

  Query project = db.Select(
      "SELECT p.metadata, p.spec FROM implementations AS i JOIN entrants AS e ON e.id = i.entrant "
      "JOIN projects AS p ON p.id = e.project WHERE i.digest = ?",
      digest);
  if (!project.Next()) throw Error("{}: a project is missing; the file is damaged", db.path());
  Record& record = implementation.project;
  record.kind = Kind::kProject;
  project.Read(record.metadata, record.spec);
  record.digest = RecordDigest(record.kind, record.spec);

  Query files = db.Select(
      "SELECT f.path, a.content FROM implementations AS i "
      "JOIN implementation_files AS f ON f.implementation = i.id "
      "JOIN artifacts AS a ON a.id = f.artifact WHERE i.digest = ? ORDER BY f.position",
      digest);
  while (files.Next()) {
    SourceFile& file = implementation.files.emplace_back();
    files.Read(file.path, file.content);
  }
  return implementation;
}

std::optional<std::string> LoadArtifact(const Database& database, const Digest& digest) {
  return database.connection().One<std::string>("SELECT content FROM artifacts WHERE digest = ?",
                                                digest);
}

}  // namespace kerneldb::store
