// What a rerun says about the run that it repeated.
#pragma once

#include <optional>
#include <string>

#include "db/model/statement.h"
#include "db/store/result.h"

namespace kerneldb::query {

inline constexpr const char* kRegressionObserved = "regression_observed";

struct Reobservation {
  Digest run;
  std::string hardware;
  std::string status;
  std::optional<double> nanoseconds;
  std::string remark;  // To end the note with.
};

// The attestation, undated and unsigned.
Statement JudgeRerun(const store::Result& original, const Reobservation& again);

}  // namespace kerneldb::query
