// A row of the `results` view.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "db/model/digest.h"
#include "db/model/time.h"

namespace kerneldb::store {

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

  // Not in the view. The rows' ids mean something only within one file.
  int64_t group_row = 0, workload_row = 0, entrant_row = 0, import_id = 0;
  bool trial = false, source_native = false;
  Time observed;

  Digest digest() const { return Digest::Parse(run_digest).value(); }
  bool passed() const { return status == "passed"; }
};

// Calls visit(name, member) for each column of the view, in its order.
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
}

}  // namespace kerneldb::store
