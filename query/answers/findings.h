// What `run`, `check`, `serve` and `show` all tell a program about an implementation.
#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "db/model/findings.h"
#include "query/answers/verdict.h"

namespace kerneldb::query {

// Returns {stage, custom_share, diagnostics, mismatch, operators, log, profile}. Every member is
// always there, at every depth, so that a program need not ask before it looks.
Json FindingsObject(const Findings& findings, const std::string& log);

// Returns how many times as fast as its baseline the run was, once the change has been judged.
inline std::optional<double> SpeedupOf(const Change& change) {
  return change.ratio ? std::optional(1 / *change.ratio) : std::nullopt;
}

}  // namespace kerneldb::query
