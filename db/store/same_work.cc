#include "db/store/same_work.h"

#include <algorithm>

#include "db/store/internal/connection.h"

namespace kerneldb::store {
namespace {

WorkloadSizes ReadSizes(Connection& db, RowId workload) {
  Query query = db.Select(
      "SELECT name, quote(value) FROM workload_axes WHERE workload = ?1 UNION ALL "
      "SELECT 'tensor ' || name, shape FROM workload_tensors WHERE workload = ?1",
      workload);
  WorkloadSizes sizes;
  while (query.Next()) query.Read(sizes[query.Get<std::string>()]);
  return sizes;
}

std::set<std::string> NamesOfSizes(const WorkloadSizes& sizes) {
  std::set<std::string> names;
  for (const auto& [name, value] : sizes) names.insert(name);
  return names;
}

WorkloadSizes SizesAmong(WorkloadSizes sizes, const std::set<std::string>& names) {
  std::erase_if(sizes, [&](const auto& size) { return !names.contains(size.first); });
  return sizes;
}

bool AgreeWhereBothName(const WorkloadSizes& a, const WorkloadSizes& b) {
  return std::ranges::all_of(a, [&](const auto& size) {
    const auto other = b.find(size.first);
    return other == b.end() || other->second == size.second;
  });
}

Work ReadWork(Connection& db, RowId workload) {
  Work work{.sizes = ReadSizes(db, workload)};
  Query row = db.Select("SELECT operation, dtype, is_suite FROM workloads WHERE id = ?", workload);
  if (row.Next()) row.Read(work.operation_row, work.dtype, work.is_suite);
  return work;
}

}  // namespace

bool SizesAgree(const Database& database, const Digest& workload, const Digest& other) {
  Connection& db = database.connection();
  const auto sizes_of = [&](const Digest& digest) {
    return ReadSizes(db,
                     db.One<RowId>("SELECT id FROM workloads WHERE digest = ?", digest).value());
  };
  return workload == other || AgreeWhereBothName(sizes_of(workload), sizes_of(other));
}

bool Work::IsLike(const Work& other) const {
  return operation_row == other.operation_row && dtype == other.dtype && !is_suite &&
         !other.is_suite && AgreeWhereBothName(sizes, other.sizes);
}

bool SameWork::Holds(int64_t workload_row, int64_t other_row) {
  return workload_row == other_row || WorkOf(workload_row).IsLike(WorkOf(other_row));
}

const Work& SameWork::WorkOf(int64_t row) {
  const auto [place, is_new] = works_.try_emplace(row);
  if (is_new) place->second = ReadWork(database_.connection(), row);
  return place->second;
}

OtherHardware::OtherHardware(const Database& database, const std::string& operation_digest) {
  Connection& db = database.connection();
  std::set<std::string> all_hardware;
  Query groups = db.Select(
      "SELECT w.id, e.hardware, g.id FROM operations AS o "
      "CROSS JOIN workloads AS w ON w.operation = o.id "
      "CROSS JOIN comparison_groups AS g ON g.workload = w.id "
      "JOIN environments AS e ON e.id = g.environment WHERE o.digest = ?",
      Digest::Parse(operation_digest).value());
  while (groups.Next()) {
    Workload& workload = workloads_[groups.Get<RowId>()];
    auto& [hardware, group] = workload.groups.emplace_back();
    groups.Read(hardware, group);
    all_hardware.insert(hardware);
  }
  if (all_hardware.size() < 2) workloads_.clear();
  for (auto& [row, workload] : workloads_) {
    workload.work = ReadWork(db, row);
    by_names_[NamesOfSizes(workload.work.sizes)].push_back(row);
  }
}

const OtherHardware::Index& OtherHardware::IndexOf(const SizeNames& named,
                                                   const WorkloadSizes& sought) {
  const SizeNames shared = NamesOfSizes(sought);
  const auto [place, is_new] = indexes_.try_emplace({named, shared});
  if (!is_new) return place->second;
  for (const int64_t row : by_names_.at(named)) {
    place->second.emplace(SizesAmong(workloads_.at(row).work.sizes, shared), row);
  }
  return place->second;
}

std::vector<int64_t> OtherHardware::GroupsLike(int64_t workload_row, const std::string& hardware) {
  if (!workloads_.contains(workload_row)) return {};
  const Workload& own = workloads_.at(workload_row);
  std::set<std::pair<std::string, int64_t>> found(own.groups.begin(), own.groups.end());
  for (const auto& [names, rows] : by_names_) {
    const WorkloadSizes sought = SizesAmong(own.work.sizes, names);
    for (auto [match, end] = IndexOf(names, sought).equal_range(sought); match != end; ++match) {
      const Workload& other = workloads_.at(match->second);
      if (other.work.IsLike(own.work)) found.insert(other.groups.begin(), other.groups.end());
    }
  }
  std::vector<int64_t> groups;
  for (const auto& [its_hardware, group] : found) {
    if (its_hardware != hardware) groups.push_back(group);
  }
  return groups;
}

}  // namespace kerneldb::store
