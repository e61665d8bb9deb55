// Which workloads did the same work, though they are different records.
//
// Two workloads did the same work if their operation and dtype are the same, and they agree on
// every size that both name. An import knows only the sizes of a problem's inputs, while the runner
// lists them all. A baseline for `score` or the view `speedups` must also agree on TF32, and on
// whether the sizes are known at all.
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

struct Work {
  int64_t operation_row = 0;
  std::optional<std::string> dtype;
  bool is_suite = false;  // A suite has no sizes, and is like no other.
  WorkloadSizes sizes;

  bool IsLike(const Work& other) const;
};

// Reads each workload once, so that it may be asked about many pairs.
class SameWork {
 public:
  explicit SameWork(const Database& database) : database_(database) {}

  bool Holds(int64_t workload_row, int64_t other_row);

 private:
  const Work& WorkOf(int64_t row);

  const Database& database_;
  std::map<int64_t, Work> works_;
};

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
    Work work;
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
