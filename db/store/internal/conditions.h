// Turns a Filter into a condition on the `run_details` view. The user's values are always bound,
// and never enter the SQL text.
#pragma once

#include <string>
#include <vector>

#include "base/containers.h"
#include "db/model/filter.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {

// Holds of the rows `a` and `b` of `workloads` if they agree on every size that both name.
inline constexpr std::string_view kSizesAgree = R"(NOT EXISTS (
    SELECT 1 FROM workload_axes AS x JOIN workload_axes AS y USING (name)
    WHERE x.workload = a.id AND y.workload = b.id AND x.value <> y.value) AND NOT EXISTS (
    SELECT 1 FROM workload_tensors AS x JOIN workload_tensors AS y USING (name)
    WHERE x.workload = a.id AND y.workload = b.id AND x.shape <> y.shape))";

// Returns the condition that their operation and dtype are the same too.
std::string SameSizesSql();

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
