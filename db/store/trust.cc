#include "db/store/trust.h"

#include "base/error.h"
#include "base/text.h"
#include "db/store/internal/connection.h"
#include "db/store/internal/row_checks.h"
#include "db/store/internal/run_rows.h"

namespace kerneldb::store {

std::vector<KnownKey> ListKeys(const Database& database) {
  std::vector<KnownKey> keys;
  Query query = database.connection().Select(
      "SELECT public_key, name, trusted_at, revoked_at FROM keys ORDER BY name, trusted_at DESC");
  while (query.Next()) {
    KnownKey& known = keys.emplace_back();
    query.Read(known.key.bytes, known.name, known.trusted_at, known.revoked_at);
  }
  return keys;
}

KnownKey TrustKey(Database& database, const PublicKey& key, const std::string& name) {
  Connection& db = database.connection();
  Transaction transaction(db);
  for (const KnownKey& known : ListKeys(database)) {
    if (known.revoked_at) continue;
    const bool is_same_key = known.key.bytes == key.bytes;
    if (is_same_key && known.name == name) return known;
    if (is_same_key) {
      throw Error("this key is trusted already, as '{}'; revoke that first to rename it",
                  known.name);
    }
    if (known.name == name) {
      throw Error("another key is trusted as '{}'; revoke it first, or choose another --name",
                  name);
    }
  }
  KnownKey trusted{key, name, Now()};
  db.Execute("INSERT OR REPLACE INTO keys (public_key, name, trusted_at) VALUES (?, ?, ?)",
             Blob{key.bytes}, name, trusted.trusted_at);
  transaction.Commit();
  return trusted;
}

KnownKey RevokeKey(Database& database, const std::string& name) {
  Connection& db = database.connection();
  Transaction transaction(db);
  std::vector<std::string> names;
  for (KnownKey& known : ListKeys(database)) {
    names.push_back(known.name);
    if (known.name != name) continue;
    known.revoked_at = known.revoked_at.value_or(Now());
    db.Execute("UPDATE keys SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL",
               known.revoked_at, name);
    transaction.Commit();
    return known;
  }
  const std::string hint = DidYouMean(name, names);
  throw Error("{}: no key named '{}'{}", db.path(), name,
              hint.empty() ? "; `kerneldb key list` shows them" : hint);
}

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
