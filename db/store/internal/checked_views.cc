// Views that check signatures, which row_checks.h declares.

#include <SQLiteCpp/Database.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <map>

#include "base/containers.h"
#include "db/store/internal/migrations.h"
#include "db/store/internal/row_checks.h"

namespace kerneldb::store {
namespace {

constexpr const char* kCheckingViews = R"(
  CREATE TEMP VIEW valid_signatures AS
  SELECT * FROM signatures WHERE run_is_as_signed(run, public_key, signature);
  CREATE TEMP VIEW signed_statements AS
  SELECT id, public_key FROM statements WHERE signature IS NOT NULL AND statement_is_as_signed(id))";

struct Verdicts {
  Connection& db;
  // One run may replicate thousands, and is asked about for each.
  Memo<std::pair<RowId, std::string>, bool> known;
};

std::string BlobArgument(sqlite3_value* value) {
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return {bytes, bytes + sqlite3_value_bytes(value)};
}

bool JudgeRun(Verdicts& verdicts, sqlite3_value** arguments) {
  const RowId run = sqlite3_value_int64(arguments[0]);
  const PublicKey key{BlobArgument(arguments[1])};
  const std::pair question(run, key.bytes + BlobArgument(arguments[2]));
  return verdicts.known.Get(question, [&] { return IsAsSigned(verdicts.db, run, key); });
}

bool JudgeStatement(Verdicts& verdicts, sqlite3_value** arguments) {
  return StatementFaults(verdicts.db, sqlite3_value_int64(arguments[0])).empty();
}

template <bool (*judge)(Verdicts&, sqlite3_value**)>
void DefinePredicate(Connection& db, const char* name, int arity) {
  const auto call = [](sqlite3_context* context, int, sqlite3_value** arguments) {
    try {
      sqlite3_result_int(context,
                         judge(*static_cast<Verdicts*>(sqlite3_user_data(context)), arguments));
    } catch (const std::exception& error) {  // None may pass through SQLite.
      sqlite3_result_error(context, error.what(), -1);
    }
  };
  const int code = sqlite3_create_function_v2(
      db.sqlite().getHandle(), name, arity, SQLITE_UTF8, new Verdicts{db}, call, nullptr, nullptr,
      [](void* owned) { delete static_cast<Verdicts*>(owned); });
  if (code != SQLITE_OK) db.Fail(code, sqlite3_errstr(code));
}

// By name, what follows CREATE VIEW. The file's own text is not used: it may have been edited.
std::map<std::string_view, std::string_view> CompiledInViews() {
  constexpr std::string_view kCreate = "\nCREATE VIEW ";
  std::map<std::string_view, std::string_view> views;
  for (const Migration& migration : Migrations()) {
    std::string_view rest = migration.sql;
    for (size_t start = 0; (start = rest.find(kCreate)) != std::string_view::npos;) {
      rest.remove_prefix(start + kCreate.size());
      views[rest.substr(0, rest.find(' '))] = rest.substr(0, rest.find("\nCREATE "));
    }
  }
  return views;
}

}  // namespace

void CheckSignaturesInViews(Connection& db) {
  // Most files trust no key, and then no signature changes anything.
  if (!db.Select("SELECT 1 FROM keys WHERE revoked_at IS NULL").Next()) return;
  DefinePredicate<JudgeRun>(db, "run_is_as_signed", 3);
  DefinePredicate<JudgeStatement>(db, "statement_is_as_signed", 1);
  db.ExecuteScript(kCheckingViews);

  // A view in the file sees only the file's views, so those that build on the two are copied too.
  UseCompiledInViews(db);
}

void UseCompiledInViews(Connection& db) {
  for (const auto& [name, definition] : CompiledInViews()) {
    db.Execute(fmt::format("CREATE TEMP VIEW IF NOT EXISTS {}", definition));
  }
}

}  // namespace kerneldb::store
