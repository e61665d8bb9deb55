// An open kerneldb file, and the settings that are kept in it.
//
// The other headers in this folder each take a Database and do one kind of work on it. All SQL lies
// behind them, so the schema can change without any other folder knowing. Every function throws an
// Error that names the file if SQLite fails, and waits up to five minutes for another's lock. A
// Database may be used by one thread at a time.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/time.h"

namespace kerneldb::store {

class Connection;

// Only kCreate takes a file that is missing or empty, so that a mistyped path is an error and not a
// new, empty database. kForeign reads a file that may be anyone's: its structure is checked first,
// and none of its own triggers or views is run.
enum class Access { kRead, kWrite, kCreate, kForeign };

// Where a file of an older format is brought up to date. One that is opened for reading, and cannot
// be written, is always copied.
enum class Upgrade { kInPlace, kInTemporaryCopy };

class Database {
 public:
  // A file of a newer format, or of another program, is refused and left untouched.
  Database(const Path& path, Access access, Upgrade upgrade = Upgrade::kInPlace);
  // Returns an empty database that goes when it is closed.
  static Database Temporary();

  Database(Database&&) noexcept;
  Database& operator=(Database&&) noexcept;
  ~Database();

  // Deletes the file if nothing has ever been stored in it. It is for one who has just created it,
  // and then failed. A program that is waiting to write to it gets an error.
  void RemoveIfEmpty();

  // From now on, staleness is judged as if it were `today`.
  void SetToday(Time today);

  // Only this folder can see what a Connection is.
  Connection& connection() const { return *connection_; }

 private:
  std::unique_ptr<Connection> connection_;
};

// Calls `read`, whose queries all see one state of the file, and lock it only once. Writers wait
// meanwhile, so it must not wait for the user.
void ReadTogether(const Database& database, const std::function<void()>& read);

// Settings lie in the file, so that the SQL views, and everyone who opens it, apply the same ones.
struct Setting {
  std::string_view name;
  std::optional<std::string_view> fallback;
  std::string_view meaning;
  std::string_view form;  // What a valid value is, in words that can follow "must be".
  bool (*is_valid)(std::string_view value);
};

std::span<const Setting> Settings();

// Both throw a UsageError for an unknown name. An empty value restores the default.
std::optional<std::string> GetSetting(const Database& database, std::string_view name);
void SetSetting(Database& database, std::string_view name, std::string_view value);

}  // namespace kerneldb::store
