// Words for the workloads of one table or page, which keep what tells them apart.
//
// A workload's label has all of its axes and none of its scalars. So ten shapes of one sweep repeat
// the sizes that stayed the same, while transb = 0 and transb = 1 have one label. Here a workload
// is a list of facts, and each is said once for all, said for some, or left out.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "db/store/results.h"

namespace kerneldb::query {

inline constexpr std::string_view kFactSeparator = " · ";

// Cuts "M = 64 · fp32" at its separators.
std::vector<std::string> FactsIn(std::string_view text);

class WorkloadNames {
 public:
  // Every run must be added before any name is asked for.
  void Add(const store::Result& run);

  // Returns the facts of the labels that all have: "K = 768 · fp32".
  std::string Shared() const;

  enum Detail {
    kWhole,     // Its label, and what else tells it apart: "M = 64 · K = 768 · fp32 · transb = 1".
    kUnshared,  // The same without Shared(), and shorter: "M=64 transb=1".
    kDistinct,  // Only what differs among the workloads of its own operation.
  };
  std::string Of(int64_t workload_row, Detail detail) const;

 private:
  struct Tally {
    size_t workloads = 0;
    std::map<std::string, size_t> with_fact;

    bool AllHave(const std::string& fact) const { return with_fact.at(fact) == workloads; }
  };
  struct Named {
    std::string operation;
    std::vector<std::string> facts;  // Those of its label, and then its scalars.
    size_t in_label = 0;
    std::string digest;
  };

  std::map<int64_t, Named> workloads_;
  Tally all_;
  std::map<std::string, Tally> by_operation_;
  // More than one if workloads differ only in their strides, tolerance or definition.
  std::map<std::pair<std::string, std::vector<std::string>>, size_t> lookalikes_;
};

}  // namespace kerneldb::query
