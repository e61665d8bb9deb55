#include "db/store/internal/migrations.h"

#include <SQLiteCpp/Database.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include "base/error.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {
namespace {

constexpr int64_t kApplicationId = 0x4B524E4C;  // "KRNL"

constexpr Migration kMigrations[] = {
#include "embedded/migrations.inc"
};

// Defines shortest_text(NUMBER), which gives the fewest digits that read back exactly.
void DefineShortestText(Connection& connection) {
  const auto call = [](sqlite3_context* context, int, sqlite3_value** arguments) {
    const std::string text = fmt::format("{}", sqlite3_value_double(arguments[0]));
    sqlite3_result_text(context, text.c_str(), -1, SQLITE_TRANSIENT);
  };
  connection.sqlite().createFunction("shortest_text", 1, true, nullptr, call);
}

}  // namespace

std::span<const Migration> Migrations() { return kMigrations; }

int64_t SchemaVersion(Connection& connection) {
  // In one statement, so that a writer who creates the schema cannot come between the three.
  Query query = connection.Select(
      "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_master) "
      "FROM pragma_application_id, pragma_user_version");
  int64_t application = 0;
  int64_t version = 0;
  bool has_tables = false;
  query.Next();
  query.Read(application, version, has_tables);
  if (application == kApplicationId && version > 0) return version;
  if (application == 0 && version == 0 && !has_tables) return 0;
  throw Error(
      "{}: a SQLite file of another program, not a kerneldb database; name another with --db",
      connection.path());
}

void Migrate(Connection& connection, std::span<const Migration> migrations) {
  const auto pending = [&] {
    const int64_t version = SchemaVersion(connection);
    if (version > std::ssize(migrations)) {
      throw Error(
          "{}: written by a newer kerneldb (format {}, and this one reads up to {}); "
          "upgrade kerneldb",
          connection.path(), version, migrations.size());
    }
    return migrations.subspan(version);
  };
  if (pending().empty()) return;

  DefineShortestText(connection);
  Transaction transaction(connection);
  // Asked again under the lock: another process may have got there first.
  for (const Migration& migration : pending()) connection.ExecuteScript(std::string(migration.sql));
  connection.ExecuteScript(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                       kApplicationId, migrations.size()));
  transaction.Commit();
}

}  // namespace kerneldb::store
