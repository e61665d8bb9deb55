// Finds runs, with their ranks and staleness.
//
// These read the same views that a user's SQL does, so a command and a query can never disagree.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "db/model/batch.h"
#include "db/model/digest.h"
#include "db/model/filter.h"
#include "db/store/database.h"

namespace kerneldb::store {

// A row of the `results` view, whose columns docs/schema.md describes.
struct Result {
  using Text = std::optional<std::string>;
  using Integer = std::optional<int64_t>;
  using Number = std::optional<double>;

  std::string run_id, run_digest;
  Text external_id;
  std::string source;
  Text campaign;
  Integer sample;
  std::string operation;
  Text problem;
  Integer level;
  std::string family, workload;
  Text dtype;
  std::string implementation, project;
  Text revision, git_commit;
  std::string hardware;
  Text host;
  Integer threads;
  std::string protocol, status;
  Text message;
  std::string evidence;
  Text metric, statistic;
  Number value;
  Text unit;
  Number latency_ms, ci_low, ci_high;
  Integer samples;
  std::string observed_at, last_observed_at;
  bool standing = false, stale = false, superseded = false, retracted = false;
  Integer rank;
  std::string comparison_key, operation_digest, workload_digest, implementation_digest,
      protocol_digest, environment_digest;
  Text sitting;

  // These are not in the view. The rows' ids mean something only within one file.
  int64_t run_row = 0, group_row = 0, workload_row = 0, entrant_row = 0, import_id = 0;
  bool trial = false, source_native = false;
  Time observed;
  // What `workload` does not say: "eps = 1e-05 · transb = 1".
  std::string scalars;
  std::optional<Seat> seat;

  Digest digest() const { return Digest::Parse(run_digest).value(); }
  bool passed() const { return status == "passed"; }
};

// Calls visit(name, member) for each column of the view, in its order. Reading a row and printing
// one both use this, so a new column is named in one place.
template <class MaybeConstResult, class Visit>
void ForEachColumn(MaybeConstResult& r, Visit visit) {
  visit("run_id", r.run_id);
  visit("run_digest", r.run_digest);
  visit("external_id", r.external_id);
  visit("source", r.source);
  visit("campaign", r.campaign);
  visit("sample", r.sample);
  visit("operation", r.operation);
  visit("problem", r.problem);
  visit("level", r.level);
  visit("family", r.family);
  visit("workload", r.workload);
  visit("dtype", r.dtype);
  visit("implementation", r.implementation);
  visit("project", r.project);
  visit("revision", r.revision);
  visit("git_commit", r.git_commit);
  visit("hardware", r.hardware);
  visit("host", r.host);
  visit("threads", r.threads);
  visit("protocol", r.protocol);
  visit("status", r.status);
  visit("message", r.message);
  visit("evidence", r.evidence);
  visit("metric", r.metric);
  visit("statistic", r.statistic);
  visit("value", r.value);
  visit("unit", r.unit);
  visit("latency_ms", r.latency_ms);
  visit("ci_low", r.ci_low);
  visit("ci_high", r.ci_high);
  visit("samples", r.samples);
  visit("observed_at", r.observed_at);
  visit("last_observed_at", r.last_observed_at);
  visit("standing", r.standing);
  visit("stale", r.stale);
  visit("superseded", r.superseded);
  visit("retracted", r.retracted);
  visit("rank", r.rank);
  visit("comparison_key", r.comparison_key);
  visit("operation_digest", r.operation_digest);
  visit("workload_digest", r.workload_digest);
  visit("implementation_digest", r.implementation_digest);
  visit("protocol_digest", r.protocol_digest);
  visit("environment_digest", r.environment_digest);
  visit("sitting", r.sitting);
}

enum class Listing {
  kAll,       // Newest first.
  kRanked,    // By operation and comparison group, then best first.
  kStale,     // Ranked, stale and not superseded: oldest first.
  kStanding,  // The ranked runs in their order, and the standing ones that have no rank.
};

// Writers wait while `take` runs, so it must not wait for the user.
void ForEachResult(const Database& database, Listing listing, const Filter& filter,
                   const std::function<void(const Result&)>& take);
std::vector<Result> SelectResults(const Database& database, Listing listing, const Filter& filter);
std::vector<Digest> SelectDigests(const Database& database, const Filter& filter);  // Newest first.
Result ResultOfRow(const Database& database, int64_t run_row);

std::optional<std::string> LabelOfRun(const Database& database, int64_t run_row,
                                      const std::string& name);

// Returns nothing if the file lacks the run.
std::optional<Result> ResultOfDigest(const Database& database, const Digest& digest);

// Finds a run by its digest, a unique prefix of that, or an external id, which means the newest run
// that has it. Throws an Error if there is none, or if the prefix fits several.
Result FindRun(const Database& database, std::string_view name);

// Returns the run with the best value of those that rank first in the comparison group of `member`.
std::optional<Result> LeaderOf(const Database& database, const Result& member);
// Returns that run for the group in which the batch's one run will be ranked, if it passes.
std::optional<Result> LeaderOf(const Database& database, const Batch& batch);

// Returns whether `run --resume` may skip the batch's one run: whether an unretracted run, passed
// or failed, has the same revision, workload and protocol, and the same hardware, host and thread
// count. A stored trial stands in only for another trial. For a campaign, only its own runs count,
// so that each campaign times its baseline beside its samples. If `with_baseline`, only a run that
// `run --against` gave one counts.
bool HasEarlierRun(const Database& database, const Batch& batch, bool with_baseline);

// Returns the sample that the entrant already is of the batch's operation in the batch's campaign,
// or else the number after the highest so far.
int64_t SampleNumberFor(const Database& database, const Batch& batch, const std::string& entrant);

}  // namespace kerneldb::store
