#include "db/store/database.h"

#include <SQLiteCpp/Database.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "db/store/internal/connection.h"
#include "db/store/internal/migrations.h"
#include "db/store/internal/row_checks.h"

namespace kerneldb::store {
namespace {

// SQLite writes its journal beside the file.
bool IsWritable(const std::filesystem::path& path) {
  const std::filesystem::path folder = std::filesystem::canonical(path).parent_path();
  return access(path.c_str(), W_OK) == 0 && access(folder.c_str(), W_OK) == 0;
}

void SwitchOff(Connection& db, int option) {
  const int code = sqlite3_db_config(db.sqlite().getHandle(), option, 0, nullptr);
  if (code != SQLITE_OK) db.Fail(code, sqlite3_errstr(code));
}

// These are the steps that sqlite.org/security.html advises for a file from an unknown source.
void Distrust(Connection& db) {
  SwitchOff(db, SQLITE_DBCONFIG_ENABLE_TRIGGER);
  db.ExecuteScript("PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0");
  sqlite3_drop_modules(db.sqlite().getHandle(), nullptr);  // Those of virtual tables.
  const std::string verdict = db.One<std::string>("PRAGMA quick_check(1)").value_or("");
  if (verdict != "ok") db.Fail(SQLITE_CORRUPT, Shorten(Join(Split(verdict, '\n'), " "), 200));
}

}  // namespace

Database::Database(const std::filesystem::path& path, Access access, Upgrade upgrade) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw Error("{}: this is a folder; give --db the name of a file", path.string());
  }
  if (access != Access::kCreate && !std::filesystem::exists(path, ignored)) {
    throw Error(
        "{}: no such database; `kerneldb import` or `kerneldb run` creates one, and --db "
        "names another",
        path.string());
  }
  connection_ = std::make_unique<Connection>(path.string(), access == Access::kCreate);
  const int64_t version = SchemaVersion(*connection_);
  if (access != Access::kCreate && version == 0) {
    throw Error("{}: the database is empty; `kerneldb import` or `kerneldb run` fills it",
                path.string());
  }
  const bool is_foreign = access == Access::kForeign;
  if (version < std::ssize(Migrations()) && (upgrade == Upgrade::kInTemporaryCopy || is_foreign ||
                                             (access == Access::kRead && !IsWritable(path)))) {
    connection_->MoveToTemporaryCopy();
  }
  if (is_foreign) Distrust(*connection_);
  Migrate(*connection_, Migrations());
  if (is_foreign) {
    UseCompiledInViews(*connection_);
    SwitchOff(*connection_, SQLITE_DBCONFIG_ENABLE_VIEW);
  } else {
    CheckSignaturesInViews(*connection_);
  }
  if (access == Access::kRead || is_foreign) connection_->Execute("PRAGMA query_only = ON");
}

void Database::RemoveIfEmpty() {
  const Transaction lock(*connection_);
  for (const char* table :
       {"operations", "projects", "artifacts", "protocols", "environments", "keys", "settings"}) {
    if (connection_->Select(fmt::format("SELECT 1 FROM {}", table)).Next()) return;
  }
  std::error_code ignored;
  std::filesystem::remove(std::filesystem::canonical(connection_->path(), ignored), ignored);
}

// SQLite keeps a database without a name in memory, and in a temporary file when it grows.
Database Database::Temporary() { return {"", Access::kCreate}; }

Database::Database(Database&&) noexcept = default;
Database& Database::operator=(Database&&) noexcept = default;
Database::~Database() = default;

void Database::SetToday(Time today) {
  const auto answer = [](sqlite3_context* context, int, sqlite3_value**) {
    const auto* text = static_cast<const std::string*>(sqlite3_user_data(context));
    sqlite3_result_text(context, text->c_str(), -1, SQLITE_STATIC);
  };
  std::string text = FormatTime(today).substr(0, sizeof("2026-03-05 08:38:15") - 1);
  text[text.find('T')] = ' ';
  const int code = sqlite3_create_function_v2(
      connection_->sqlite().getHandle(), "current_timestamp", 0,
      SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, new std::string(text), answer, nullptr,
      nullptr, [](void* owned) { delete static_cast<std::string*>(owned); });
  if (code != SQLITE_OK) connection_->Fail(code, sqlite3_errstr(code));
}

void ReadTogether(const Database& database, const std::function<void()>& read) {
  const Snapshot snapshot(database.connection());
  read();
}

namespace {

bool IsDayCount(std::string_view text) {
  const auto days = ParseInteger(text);
  return days && *days >= 0 && *days <= 1'000'000;
}

bool IsWebAddress(std::string_view text) {
  return (text.starts_with("https://") || text.starts_with("http://")) && !text.ends_with("//") &&
         text.find_first_of(" \t\r\n<>\"{}\\") == std::string_view::npos;
}

constexpr Setting kSettings[] = {
    // The views repeat this default.
    {"stale-days", "180", "Days after which a result is no longer recent",
     "a whole number from 0 to 1000000", IsDayCount},
    {"base-url", std::nullopt, "Where the report is published, for permalinks",
     "an http:// or https:// address", IsWebAddress},
};

const Setting& FindSetting(std::string_view name) {
  std::vector<std::string> names;
  for (const Setting& setting : kSettings) {
    if (setting.name == name) return setting;
    names.emplace_back(setting.name);
  }
  throw UsageError("no setting '{}'; there are: {}", name, Join(names, ", "));
}

}  // namespace

std::span<const Setting> Settings() { return kSettings; }

std::optional<std::string> GetSetting(const Database& database, std::string_view name) {
  return database.connection().One<std::string>(
      "SELECT coalesce((SELECT value FROM settings WHERE name = ?), ?)", name,
      FindSetting(name).fallback);
}

void SetSetting(Database& database, std::string_view name, std::string_view value) {
  const Setting& setting = FindSetting(name);
  Connection& db = database.connection();
  if (value.empty()) return db.Execute("DELETE FROM settings WHERE name = ?", name);
  if (!setting.is_valid(value)) {
    throw UsageError("{} must be {}, not '{}'", name, setting.form, value);
  }
  db.Execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value);
}

}  // namespace kerneldb::store
