// A user's own SQL, which may only read.
//
// A query may come from a web page or a model, so SQLite itself is made to refuse whatever would
// write, attach a file or load code. That restriction stays on the Database afterwards.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/containers.h"
#include "db/store/database.h"

struct sqlite3_stmt;

namespace kerneldb::store {

class UserQuery {
 public:
  // `sql` must be one statement. `parameters` are bound to its :name, @name and $name, and each
  // must be used, so that a misspelt name is a UsageError.
  UserQuery(const Database& database, const std::string& sql,
            const std::map<std::string, Value>& parameters);

  UserQuery(const UserQuery&) = delete;
  ~UserQuery();

  // Has `watch` called every few microseconds while SQLite works, even if no row comes of it. What
  // that throws ends the query, and comes out of Next.
  void Watch(std::function<void()> watch);

  std::vector<std::string> Columns() const;
  // Returns false after the last row. A blob is given as hex digits.
  bool Next(std::vector<Value>& row);

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };
  using Prepared = std::unique_ptr<sqlite3_stmt, Finalize>;

  Prepared Prepare(const char*& sql);
  void Bind(const std::map<std::string, Value>& parameters);
  [[noreturn]] void Fail() const;

  Connection& connection_;
  Prepared statement_;
  std::function<void()> watch_;
  std::exception_ptr interruption_;
};

}  // namespace kerneldb::store
