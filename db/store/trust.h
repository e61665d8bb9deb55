// Whom a database trusts, what has been said about its runs, and who has signed them.
//
// Signatures and statements are stored whoever made them, by a Writer. What they count for depends
// on the keys that this file's owner trusts, and those are never taken from another file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/model/statement.h"
#include "db/store/database.h"

namespace kerneldb::store {

struct KnownKey {
  PublicKey key;
  std::string name;
  Time trusted_at;
  std::optional<Time> revoked_at;
};

// Returns the keys by name, the revoked ones too.
std::vector<KnownKey> ListKeys(const Database& database);

// A key has one name at a time, and a name one key; anything else is an Error. A revoked key may be
// trusted again.
KnownKey TrustKey(Database& database, const PublicKey& key, const std::string& name);
KnownKey RevokeKey(Database& database, const std::string& name);

// A statement, and what this file knows about it.
struct Remark {
  Statement statement;
  std::string id;                        // It is the same in every file.
  std::optional<std::string> signed_by;  // A trusted key's name, if its signature holds.
  bool resolved = false;                 // Whether a flag has been closed.
};

// Returns the oldest first.
std::vector<Remark> RemarksOn(const Database& database, const Digest& run);

// Returns the flag with this id, or with a unique prefix of one. Otherwise it throws an Error.
Remark FindFlag(const Database& database, std::string_view id);

// Returns the statement that decides whether the run is retracted, if there is one.
std::optional<Statement> LatestRetraction(const Database& database, const Digest& run);

// Throws an Error, which lists the latest imports, if there is no such import.
std::vector<Digest> RunsOfImport(const Database& database, int64_t import_id);

struct Signer {
  Digest fingerprint;
  std::optional<std::string> name;  // Only if the key is trusted, or once was.
  bool revoked = false;
  bool holds = false;
};

// Checks each of the run's signatures afresh, against the rows as they are now.
std::vector<Signer> SignersOf(const Database& database, const Digest& run);

}  // namespace kerneldb::store
