// An open kerneldb file. The other headers here take one and do one kind of work on it.
#pragma once

#include <filesystem>
#include <memory>

#include "db/model/time.h"

namespace kerneldb::store {

class Connection;

enum class Access { kRead, kWrite, kCreate };

// Where an older file is brought up to date. One that is read, and cannot be written, is copied
// too.
enum class Upgrade { kInPlace, kInTemporaryCopy };

class Database {
 public:
  // A newer or foreign file is refused untouched.
  Database(const std::filesystem::path& path, Access access, Upgrade upgrade = Upgrade::kInPlace);
  // An empty database that goes when it is closed.
  static Database Temporary();

  Database(Database&&) noexcept;
  Database& operator=(Database&&) noexcept;
  ~Database();

  // From now on, staleness is judged as if it were `today`.
  void SetToday(Time today);

  Connection& connection() const { return *connection_; }

 private:
  std::unique_ptr<Connection> connection_;
};

}  // namespace kerneldb::store
