// Which workloads did the same work, though they are different records.
//
// Two workloads did the same work if their operation and dtype are the same, and they agree on
// every size that both name. An import knows only the sizes of a problem's inputs, while the runner
// lists them all. The view `speedups` has the same rule in SQL.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/model/digest.h"
#include "db/store/database.h"

namespace kerneldb::store {

// A workload's axes and scalars, and its tensors' shapes, by name.
using WorkloadSizes = std::map<std::string, std::string>;

// Looks at their sizes alone.
bool SizesAgree(const Database& database, const Digest& workload, const Digest& other);
bool DidSameWork(const Database& database, int64_t workload_row, int64_t other_row);

// Finds the comparison groups that did the same work as another, on other hardware. Workloads are
// looked up by their sizes, so the time does not grow with their number.
class OtherHardware {
 public:
  OtherHardware(const Database& database, const std::string& operation_digest);

  // Returns them in the order of their hardware's names. The workload is one of the operation's.
  std::vector<int64_t> GroupsLike(int64_t workload_row, const std::string& hardware);

 private:
  using SizeNames = std::set<std::string>;
  struct Workload {
    std::optional<std::string> dtype;
    bool is_suite = false;
    WorkloadSizes sizes;
    std::vector<std::pair<std::string, int64_t>> groups;  // With their hardware.
  };
  using Index = std::multimap<WorkloadSizes, int64_t>;

  const Index& IndexOf(const SizeNames& named, const WorkloadSizes& sought);

  std::map<int64_t, Workload> workloads_;
  std::map<SizeNames, std::vector<int64_t>> by_names_;
  // Of the workloads that name the first set, by their sizes of the second.
  std::map<std::pair<SizeNames, SizeNames>, Index> indexes_;
};

}  // namespace kerneldb::store
