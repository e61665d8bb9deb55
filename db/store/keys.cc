#include "db/store/keys.h"

#include "db/model/error.h"
#include "db/model/text.h"
#include "db/store/connection.h"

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

}  // namespace kerneldb::store
