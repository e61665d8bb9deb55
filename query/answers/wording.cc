#include "query/answers/wording.h"

#include <algorithm>
#include <vector>

#include "base/containers.h"
#include "base/text.h"
#include "base/units.h"

namespace kerneldb::query {

using store::Result;

std::string OperationOf(const Result& result) {
  return result.problem ? result.operation + " (" + *result.problem + ')' : result.operation;
}

std::string MachineOf(const Result& result) {
  std::vector<std::string> parts = {result.hardware};
  if (result.host) parts.push_back(*result.host);
  if (result.threads) parts.push_back(Count(*result.threads, "thread"));
  return Join(parts, " · ");
}

std::string OutcomeOf(const Result& result) {
  if (!result.passed() || !result.value) return result.status;
  return FormatQuantity(*result.value, result.unit.value_or(""));
}

std::string CountsText(const std::map<std::string, int64_t>& counts) {
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  SortBy(sorted, [](const auto& each) { return -each.second; });
  std::vector<std::string> parts;
  parts.reserve(sorted.size());
  for (const auto& [name, count] : sorted) parts.push_back(Count(count, name, name));
  return Join(parts, ", ");
}

std::string GainText(std::optional<double> speedup) {
  if (!speedup) return "";
  if (*speedup < 1.0005) return "<0.1%";
  return *speedup < 2 ? FormatPercent(*speedup - 1) : FormatRatio(*speedup);
}

std::optional<std::string> UncertaintyOf(const Result& result) {
  if (!result.ci_low || !result.ci_high || result.value.value_or(0) <= 0) return std::nullopt;
  const double reach = std::max(*result.value - *result.ci_low, *result.ci_high - *result.value);
  // "±150%" would reach below zero.
  if (reach >= *result.value) return "×/÷" + FormatNumber(*result.ci_high / *result.value);
  return "±" + FormatPercent(reach / *result.value);
}

}  // namespace kerneldb::query
