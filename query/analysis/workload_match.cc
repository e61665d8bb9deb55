#include "query/analysis/workload_match.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/store/reader.h"
#include "db/store/same_sizes.h"

namespace kerneldb::query {
namespace {

std::string PrecisionName(const WorkloadFacts& workload) {
  const bool uses_tf32 = std::ranges::any_of(workload.parameters, [](const auto& parameter) {
    return parameter.name.ends_with("tf32") && parameter.value != 0;
  });
  return workload.dtype.value_or("an unknown precision") + (uses_tf32 ? " with TF32" : "");
}

}  // namespace

std::optional<std::string> WorkloadMatcher::Difference(const Digest& sample,
                                                       const Digest& baseline) {
  if (sample == baseline) return std::nullopt;
  const WorkloadFacts& a = FactsOf(sample);
  const WorkloadFacts& b = FactsOf(baseline);
  if (HasSizes(sample) != HasSizes(baseline)) {
    return fmt::format(
        "the {} sizes are unknown, and may be KernelBench's older ones. Import both with the "
        "--problems that they ran, or with the same --sizes",
        HasSizes(sample) ? "baseline's" : "campaign's");
  }
  if (PrecisionName(a) != PrecisionName(b)) {
    return fmt::format(
        "the campaign's precision is {} and the baseline's {}. Time a baseline in "
        "the same, or import again with the true --dtype",
        PrecisionName(a), PrecisionName(b));
  }
  if (!store::SizesAgree(database_, sample, baseline)) {
    return fmt::format(
        "the campaign's sizes ({}) are not the baseline's ({}). Time a baseline on "
        "the same problems",
        a.label, b.label);
  }
  if (HasSizes(sample) && a.operation != b.operation) {
    return "they ran different versions of its module, whose sizes may differ. Import both with "
           "the same --problems";
  }
  return std::nullopt;
}

bool WorkloadMatcher::HasSizes(const Digest& workload) {
  const WorkloadFacts& facts = FactsOf(workload);
  return !facts.tensors.empty() ||
         std::ranges::count(facts.parameters, false, &WorkloadFacts::Parameter::is_scalar) > 0;
}

const WorkloadFacts& WorkloadMatcher::FactsOf(const Digest& workload) {
  if (const auto known = facts_.find(workload); known != facts_.end()) return known->second;
  return facts_[workload] = ReadWorkload(store::LoadRecord(database_, Kind::kWorkload, workload));
}

}  // namespace kerneldb::query
