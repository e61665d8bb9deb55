#include "query/analysis/reproduction.h"

#include <fmt/core.h>

#include <cmath>

#include "db/model/quantity.h"
#include "db/model/text.h"

namespace kerneldb::query {
namespace {

constexpr double kReproducedWithin = 0.05;

// The attestation's type, and the end of its note's first sentence.
std::pair<const char*, std::string> Finding(const store::Result& original,
                                            const Reobservation& again) {
  if (again.hardware != original.hardware) {
    return {"environment_note", ", which is other hardware, and says nothing about this result"};
  }
  if (again.status != original.status) {
    return {"could_not_reproduce", ", where this run has " + original.status};
  }
  if (!again.nanoseconds || !(original.latency_ms > 0)) {
    return {"reproduced", ", with the same status"};
  }
  const double ratio = *again.nanoseconds / (*original.latency_ms * 1e6);
  const char* type = std::abs(ratio - 1) <= kReproducedWithin ? "reproduced"
                     : ratio > 1                              ? kRegressionObserved
                                                              : "could_not_reproduce";
  return {type, fmt::format(", {} this run's time", FormatRatio(ratio))};
}

}  // namespace

Statement JudgeRerun(const store::Result& original, const Reobservation& again) {
  const auto [type, finding] = Finding(original, again);
  const std::string note =
      fmt::format("Rerun as {}: {} on {}{}.{}", again.run.Short(),
                  again.nanoseconds ? FormatDuration(*again.nanoseconds) : again.status,
                  again.hardware, finding, again.remark.empty() ? "" : " " + again.remark);
  return {.run = original.digest(),
          .type = type,
          .note = Shorten(note, kLongestNote),
          .measured_ns = again.nanoseconds};
}

}  // namespace kerneldb::query
