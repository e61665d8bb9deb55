// Whose signatures a database trusts. Keys are never taken from another file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/model/signature.h"
#include "db/store/database.h"

namespace kerneldb::store {

struct KnownKey {
  PublicKey key;
  std::string name;
  Time trusted_at;
  std::optional<Time> revoked_at;
};

// By name, revoked ones too.
std::vector<KnownKey> ListKeys(const Database& database);

// A key has one name at a time, and a name one key. A revoked key may be trusted again.
KnownKey TrustKey(Database& database, const PublicKey& key, const std::string& name);
KnownKey RevokeKey(Database& database, const std::string& name);

}  // namespace kerneldb::store
