// Answers `kerneldb gate`: should the latest runs fail a build?
//
// Each candidate is set against the baseline that `run --against` timed beside it, or else against
// the past of its own series, so nobody keeps a file of expected times. A gate that judged nothing
// must not pass for one that found nothing wrong, and so that is an outcome of its own.
// docs/answers.md gives the rules.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "query/answers/verdict.h"

namespace kerneldb::query {

struct GateRequest {
  Filter filter;  // Narrows the candidates, and the series that they may lack.
  // The labels of the runs to judge. Without any, they are those of the latest import.
  std::map<std::string, std::string> candidate;
  // The labels of the runs to judge them against. Without any, it is each series' past.
  std::map<std::string, std::string> against;
  double threshold = kDefaultThreshold;
  bool strict = false;  // A series that is missing fails the gate too.
};

struct GateAnswer {
  enum Kind { kPassed, kFailed, kNothingToJudge };

  Kind kind = kPassed;
  std::string headline;              // "2 regressions"
  std::vector<std::string> remarks;  // Sentences on what was compared, and on any doubts.
  std::vector<Change> changes;       // The worst verdict first.
};

GateAnswer Gate(const store::Database& database, const GateRequest& request);

}  // namespace kerneldb::query
