#include "db/store/statements.h"

#include "db/model/error.h"
#include "db/model/text.h"
#include "db/store/row_checks.h"
#include "db/store/run_rows.h"
#include "db/store/statement_rows.h"

namespace kerneldb::store {
namespace {

std::vector<Remark> ReadRemarks(Connection& db, const std::vector<RowId>& rows) {
  std::vector<Remark> remarks;
  for (const RowId row : rows) {
    Remark& remark = remarks.emplace_back(ReadStatement(db, row));
    Query query = db.Select(
        "SELECT id, signed_by, resolved FROM statement_details WHERE statement_row = ?", row);
    query.Next();
    query.Read(remark.id, remark.signed_by, remark.resolved);
  }
  return remarks;
}

}  // namespace

std::vector<Remark> RemarksOn(const Database& database, const Digest& run) {
  Connection& db = database.connection();
  return ReadRemarks(db, db.All<RowId>("SELECT id FROM statements WHERE run = ? "
                                       "ORDER BY created_at, digest",
                                       FindRunRow(db, run)));
}

Remark FindFlag(const Database& database, std::string_view id) {
  Connection& db = database.connection();
  const auto rows = db.All<RowId>(
      "SELECT id FROM statements WHERE topic = 'flag' AND instr(lower(hex(digest)), ?) = 1 LIMIT 2",
      Lower(id));
  if (rows.size() == 1) return ReadRemarks(db, rows).front();
  throw Error(
      "{}: {} flag has an id that starts with '{}'; `kerneldb show RUN` lists a run's flags",
      db.path(), rows.empty() ? "no" : "more than one", id);
}

std::optional<Statement> LatestRetraction(const Database& database, const Digest& run) {
  Connection& db = database.connection();
  const auto row = db.One<RowId>(
      "SELECT id FROM statements WHERE run = ? AND topic = 'retraction' "
      "ORDER BY created_at DESC, digest DESC LIMIT 1",
      FindRunRow(db, run));
  return row ? std::optional(ReadStatement(db, *row)) : std::nullopt;
}

std::vector<Digest> RunsOfImport(const Database& database, int64_t import_id) {
  Connection& db = database.connection();
  if (db.Select("SELECT 1 FROM imports WHERE id = ?", import_id).Next()) {
    return db.All<Digest>(
        "SELECT digest FROM provenances AS p JOIN runs AS r ON r.provenance = p.id "
        "WHERE p.import = ?",
        import_id);
  }
  const auto latest = db.All<std::string>(
      "SELECT printf('%d  %s  %s %.80s', id, date(started_at / 1000, 'unixepoch'), command, "
      "  description) FROM imports ORDER BY id DESC LIMIT 10");
  throw Error("{}: no import {}{}{}", db.path(), import_id,
              latest.empty() ? "" : "; the latest are:\n  ", Join(latest, "\n  "));
}

std::vector<Signer> SignersOf(const Database& database, const Digest& run) {
  Connection& db = database.connection();
  const std::optional<RowId> row = FindRunRow(db, run);
  std::vector<Signer> signers;
  Query query = db.Select(
      "SELECT public_key, name, revoked_at IS NOT NULL FROM signatures "
      "LEFT JOIN keys USING (public_key) WHERE run = ? ORDER BY name IS NULL, name, public_key",
      row);
  while (query.Next()) {
    const PublicKey key{query.Get<std::string>()};
    Signer& signer = signers.emplace_back(key.Fingerprint());
    query.Read(signer.name, signer.revoked);
    signer.holds = IsAsSigned(db, *row, key);
  }
  return signers;
}

}  // namespace kerneldb::store
