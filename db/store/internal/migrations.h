// Brings a file's schema up to date. The schema is the files in migrations/, which are compiled in,
// and a database's `user_version` counts those that it has had.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace kerneldb::store {

class Connection;

struct Migration {
  std::string_view file_name;
  std::string_view sql;
};

std::span<const Migration> Migrations();

// Returns 0 for an empty file, and throws for another program's.
int64_t SchemaVersion(Connection& connection);

// Applies those that the file lacks, all or none. Throws if the file is newer than they are.
void Migrate(Connection& connection, std::span<const Migration> migrations);

}  // namespace kerneldb::store
