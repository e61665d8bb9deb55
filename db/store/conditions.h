// A Filter as SQL over the `run_details` view.
#pragma once

#include <string>
#include <vector>

#include "db/store/connection.h"
#include "db/store/filter.h"
#include "db/store/value.h"

namespace kerneldb::store {

// Workloads `a` and `b` have the same sizes if they agree on all that both name: an import knows
// only the sizes of a problem's inputs, while the runner lists them all.
inline constexpr std::string_view kSameSizes = R"(b.operation = a.operation AND b.dtype IS a.dtype
  AND (b.id = a.id OR NOT a.is_suite AND NOT b.is_suite AND NOT EXISTS (
    SELECT 1 FROM workload_axes AS x JOIN workload_axes AS y USING (name)
    WHERE x.workload = a.id AND y.workload = b.id AND x.value <> y.value) AND NOT EXISTS (
    SELECT 1 FROM workload_tensors AS x JOIN workload_tensors AS y USING (name)
    WHERE x.workload = a.id AND y.workload = b.id AND x.shape <> y.shape)))";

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
