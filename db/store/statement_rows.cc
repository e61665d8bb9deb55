#include "db/store/statement_rows.h"

#include "db/model/error.h"

namespace kerneldb::store {

bool HasStatement(Connection& db, const Statement& statement) {
  return db.Select("SELECT 1 FROM statements WHERE digest = ?", StatementDigest(statement)).Next();
}

void InsertStatement(Connection& db, RowId run, const Statement& statement) {
  std::optional<Blob> key;
  std::optional<Blob> signature;
  if (statement.signature) {
    key = {statement.signature->key.bytes};
    signature = {statement.signature->bytes};
  }
  db.Execute(
      "INSERT INTO statements (digest, run, topic, type, note, author, url, measured_ns, resolves, "
      "  created_at, public_key, signature) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      StatementDigest(statement), run, TopicName(statement.topic), statement.type, statement.note,
      statement.author, statement.url, statement.measured_ns, statement.resolves,
      statement.created_at, key, signature);
}

Statement ReadStatement(Connection& db, RowId id) {
  Query query = db.Select(
      "SELECT topic, r.digest, type, note, author, url, measured_ns, resolves, created_at, "
      "  public_key, signature FROM statements AS s JOIN runs AS r ON r.id = s.run WHERE s.id = ?",
      id);
  const auto topic = query.Next() ? ParseTopic(query.Get<std::string>()) : std::nullopt;
  if (!topic) throw Error("{}: a statement has no run or no topic; the file is damaged", db.path());
  Statement statement{.topic = *topic};
  query.Read(statement.run, statement.type, statement.note, statement.author, statement.url,
             statement.measured_ns, statement.resolves, statement.created_at);
  if (const auto key = query.Get<std::optional<std::string>>()) {
    statement.signature = {{*key}, query.Get<std::string>()};
  }
  return statement;
}

}  // namespace kerneldb::store
