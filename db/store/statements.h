// What has been said about runs, and who has signed them. A Writer records both.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/model/statement.h"
#include "db/store/database.h"

namespace kerneldb::store {

struct Remark {
  Statement statement;
  std::string id;                        // The same in every file.
  std::optional<std::string> signed_by;  // A trusted key's name, if its signature holds.
  bool resolved = false;                 // Of a flag.
};

// Oldest first.
std::vector<Remark> RemarksOn(const Database& database, const Digest& run);
// The flag with this id, or a unique prefix of one. Else throws.
Remark FindFlag(const Database& database, std::string_view id);

// The statement that decides whether the run is retracted, if there is one.
std::optional<Statement> LatestRetraction(const Database& database, const Digest& run);
// Throws, with a list of the latest imports, if there is no such import.
std::vector<Digest> RunsOfImport(const Database& database, int64_t import_id);

struct Signer {
  Digest fingerprint;
  std::optional<std::string> name;  // If the key is or was trusted.
  bool revoked = false;
  bool holds = false;
};
std::vector<Signer> SignersOf(const Database& database, const Digest& run);

}  // namespace kerneldb::store
