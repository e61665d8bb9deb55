#include "db/model/run.h"

#include <algorithm>
#include <cmath>

namespace kerneldb {
namespace {

constexpr std::array<std::string_view, 13> kStatusNames = {"passed",
                                                           "incorrect_shape",
                                                           "incorrect_dtype",
                                                           "incorrect_numerical",
                                                           "compile_error",
                                                           "runtime_error",
                                                           "timeout",
                                                           "resource_exceeded",
                                                           "invalid_reference",
                                                           "policy_violation",
                                                           "suspected_reward_hack",
                                                           "incomplete_evidence",
                                                           "revoked"};

}  // namespace

std::string_view StatusName(Status status) { return kStatusNames.at(static_cast<size_t>(status)); }

std::optional<Status> ParseStatus(std::string_view name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Status>(found - kStatusNames.begin());
}

std::vector<std::string> StatusNames() { return {kStatusNames.begin(), kStatusNames.end()}; }

int64_t RoundNanoseconds(double nanoseconds) { return std::llround(nanoseconds); }

}  // namespace kerneldb
