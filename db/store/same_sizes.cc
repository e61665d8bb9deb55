#include "db/store/same_sizes.h"

#include <fmt/core.h>

#include "db/store/connection.h"

namespace kerneldb::store {
namespace {

constexpr std::string_view kSizesAgree = R"(NOT EXISTS (
    SELECT 1 FROM workload_axes AS x JOIN workload_axes AS y USING (name)
    WHERE x.workload = a.id AND y.workload = b.id AND x.value <> y.value) AND NOT EXISTS (
    SELECT 1 FROM workload_tensors AS x JOIN workload_tensors AS y USING (name)
    WHERE x.workload = a.id AND y.workload = b.id AND x.shape <> y.shape))";

template <class Key>
bool HoldsOfWorkloads(const Database& database, std::string_view condition, std::string_view column,
                      const Key& a, const Key& b) {
  const std::string sql = fmt::format(
      "SELECT 1 FROM workloads AS a, workloads AS b WHERE a.{0} = ? AND b.{0} = ? AND {1}", column,
      condition);
  return database.connection().Select(sql, a, b).Next();
}

}  // namespace

bool SizesAgree(const Database& database, const Digest& workload, const Digest& other) {
  return workload == other || HoldsOfWorkloads(database, kSizesAgree, "digest", workload, other);
}

bool HaveSameSizes(const Database& database, int64_t workload_row, int64_t other_row) {
  return workload_row == other_row ||
         HoldsOfWorkloads(database, SameSizesSql(), "id", workload_row, other_row);
}

std::string SameSizesSql() {
  return fmt::format(
      "b.operation = a.operation AND b.dtype IS a.dtype "
      "AND (b.id = a.id OR NOT a.is_suite AND NOT b.is_suite AND {})",
      kSizesAgree);
}

}  // namespace kerneldb::store
