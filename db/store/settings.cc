#include "db/store/settings.h"

#include "db/model/error.h"
#include "db/model/text.h"
#include "db/store/connection.h"

namespace kerneldb::store {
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
