#include "query/cli/threshold.h"

#include <cmath>

#include "db/model/error.h"
#include "db/model/text.h"
#include "query/analysis/verdict.h"
#include "query/cli/invocation.h"

namespace kerneldb::query {

Flags ThresholdFlag() {
  return {
      {"threshold", "PERCENT", "The least change that counts, if it is also beyond noise (5%)"}};
}

double ReadThreshold(const Invocation& invocation) {
  if (!invocation.Has("threshold")) return kDefaultThreshold;
  const std::string text = *invocation.Text("threshold");
  const bool has_sign = text.ends_with('%');
  const auto percent = ParseNumber(Trim(std::string_view(text).substr(0, text.size() - has_sign)));
  if (!percent || !std::isfinite(*percent) || *percent < 0) {
    throw UsageError("--threshold takes a percentage such as 5%; not '{}'", text);
  }
  if (!has_sign && *percent > 0 && *percent < 1) {
    throw UsageError("--threshold {} is ambiguous; write {:g}% or {}%", text, 100 * *percent, text);
  }
  return *percent / 100;
}

}  // namespace kerneldb::query
