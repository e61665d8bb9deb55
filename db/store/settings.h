// Settings that are kept in the database file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "db/store/database.h"

namespace kerneldb::store {

struct Setting {
  std::string_view name;
  std::optional<std::string_view> fallback;
  std::string_view meaning;
  std::string_view form;  // What a valid value is, to follow "must be".
  bool (*is_valid)(std::string_view value);
};

std::span<const Setting> Settings();

// Both throw a UsageError for an unknown name. An empty value restores the default.
std::optional<std::string> GetSetting(const Database& database, std::string_view name);
void SetSetting(Database& database, std::string_view name, std::string_view value);

}  // namespace kerneldb::store
