// Chooses the baseline against which a campaign is scored.
//
// A speed-up means nothing against a baseline from other hardware, sizes or precision, and such a
// figure would end up in a paper. So where no baseline fits, the answer is a refusal with its
// remedy.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/model/facts.h"
#include "db/store/samples.h"
#include "query/answers/score.h"

namespace kerneldb::query {

// Says how the workloads of one numbered problem stand to one another.
class WorkloadMatcher {
 public:
  explicit WorkloadMatcher(const store::Database& database) : database_(database) {}

  // Returns how they differ in sizes or precision, with the remedy.
  std::optional<std::string> Difference(const Digest& sample, const Digest& baseline);
  bool AreTwoSizes(const Digest& a, const Digest& b);
  bool AreOfOneDefinition(const Digest& a, const Digest& b);
  bool HasSizes(const Digest& workload);
  bool IsOfIntegers(const Digest& workload);
  std::string PrecisionOf(const Digest& workload);  // "bf16", or "fp32 with TF32"

 private:
  const WorkloadFacts& FactsOf(const Digest& workload);

  const store::Database& database_;
  std::map<Digest, WorkloadFacts> facts_;
};

struct ScoreBaseline {
  std::optional<std::string> refusal;
  std::string hardware;
  std::optional<std::string> host;
  // A run for each problem that has a time at every size of its samples. Empty without a baseline.
  std::map<std::string, store::ProblemRun> runs;
  std::map<Digest, double> milliseconds;  // By the samples' workloads.
  std::vector<std::string> cautions;
};

// `samples` are those of one campaign, level and precision. `candidates` are the baseline entrant's
// on that level, the newest first.
ScoreBaseline ChooseBaseline(std::vector<store::ProblemRun> candidates,
                             const std::vector<store::ProblemRun>& samples,
                             const std::string& precision, const ScoreOptions& options,
                             WorkloadMatcher& matcher);

}  // namespace kerneldb::query
