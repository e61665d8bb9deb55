// A user's own SQL, which may only read.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "db/store/database.h"
#include "db/store/value.h"

struct sqlite3_stmt;

namespace kerneldb::store {

class UserQuery {
 public:
  // One statement. `parameters` are bound to its :name, @name and $name, and must be all used.
  UserQuery(const Database& database, const std::string& sql,
            const std::map<std::string, Value>& parameters);

  std::vector<std::string> Columns() const;
  // A blob is given as hex digits.
  bool Next(std::vector<Value>& row);

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Finalize>;

  Statement Prepare(const char*& sql);
  void Bind(const std::map<std::string, Value>& parameters);
  [[noreturn]] void Fail() const;

  Connection& connection_;
  Statement statement_;
};

}  // namespace kerneldb::store
