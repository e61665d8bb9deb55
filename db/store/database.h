// An open kerneldb file. The other headers here take one and do one kind of work on it.
#pragma once

#include <filesystem>
#include <memory>

#include "db/model/time.h"

namespace kerneldb::store {

class Connection;

enum class Access { kRead, kWrite, kCreate };

class Database {
 public:
  // Brings an older file up to date. A newer or foreign one is refused untouched.
  Database(const std::filesystem::path& path, Access access);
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
