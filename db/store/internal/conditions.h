// Turns a Filter into a condition on the `run_details` view. The user's values are always bound,
// and never enter the SQL text.
#pragma once

#include <string>
#include <vector>

#include "base/containers.h"
#include "db/model/filter.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {

class Conditions {
 public:
  Conditions(Connection& db, const Filter& filter);

  // `sql` has a ? for each value.
  void Add(std::string_view sql, const std::vector<Value>& values = {});

  const std::string& sql() const { return sql_; }
  void BindTo(Query& query) const;

 private:
  std::string sql_ = "1";
  std::vector<Value> values_;
};

}  // namespace kerneldb::store
