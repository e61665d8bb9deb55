#include "db/store/record_rows.h"

#include "db/model/error.h"
#include "db/store/record_tables.h"

namespace kerneldb::store {
namespace {

Query SelectEntrant(Connection& db, const Digest& implementation) {
  Query query = db.Select(
      "SELECT p.id, e.name, p.slug FROM implementations AS i "
      "JOIN entrants AS e ON e.id = i.entrant JOIN projects AS p ON p.id = e.project "
      "WHERE i.digest = ?",
      implementation);
  if (!query.Next()) {
    throw Error("{}: no {} {}", db.path(), KindName(Kind::kImplementation), implementation.Text());
  }
  return query;
}

}  // namespace

Record ReadRecord(Connection& db, Kind kind, const Digest& digest) {
  Query query = db.Select(fmt::format("SELECT metadata, spec, {} FROM {} WHERE digest = ?",
                                      kind == Kind::kWorkload ? "is_suite" : "0", TableOf(kind)),
                          digest);
  if (!query.Next()) throw Error("{}: no {} {}", db.path(), KindName(kind), digest.Text());
  Record record{.kind = kind, .digest = digest};
  query.Read(record.metadata, record.spec);
  if (query.Get<bool>()) record.kind = Kind::kWorkloadSuite;
  return record;
}

Record ReadProject(Connection& db, RowId id) {
  Query query = db.Select("SELECT metadata, spec FROM projects WHERE id = ?", id);
  if (!query.Next()) throw Error("{}: a project is missing; the file is damaged", db.path());
  Record record{Kind::kProject};
  query.Read(record.metadata, record.spec);
  record.digest = RecordDigest(record.kind, record.spec);
  return record;
}

Record ReadProjectOf(Connection& db, const Digest& implementation) {
  return ReadProject(db, SelectEntrant(db, implementation).Get<RowId>());
}

Entrant ReadEntrantOf(Connection& db, const Digest& implementation) {
  RowId project = 0;
  Entrant entrant;
  SelectEntrant(db, implementation).Read(project, entrant.name, entrant.project);
  return entrant;
}

std::vector<SourceFile> ReadFilesOf(Connection& db, const Digest& implementation) {
  std::vector<SourceFile> files;
  Query query = db.Select(
      "SELECT f.path, a.content FROM implementations AS i "
      "JOIN implementation_files AS f ON f.implementation = i.id "
      "JOIN artifacts AS a ON a.id = f.artifact WHERE i.digest = ? ORDER BY f.position",
      implementation);
  while (query.Next()) {
    SourceFile& file = files.emplace_back();
    query.Read(file.path, file.content);
  }
  return files;
}

}  // namespace kerneldb::store
