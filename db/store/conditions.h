// A Filter as SQL over the `run_details` view.
#pragma once

#include <string>
#include <vector>

#include "db/store/connection.h"
#include "db/store/filter.h"
#include "db/store/value.h"

namespace kerneldb::store {

class Conditions {
 public:
  Conditions(Connection& db, const Filter& filter);

  // `sql` has a ? for each value.
  void Add(std::string_view sql, std::initializer_list<Value> values = {});

  const std::string& sql() const { return sql_; }
  void BindTo(Query& query) const;

 private:
  std::string sql_ = "1";
  std::vector<Value> values_;
};

}  // namespace kerneldb::store
