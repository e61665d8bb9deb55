#include "db/store/known_runs.h"

#include <algorithm>
#include <tuple>

#include "db/store/signature_rows.h"
#include "db/store/writer.h"

namespace kerneldb::store {
namespace {

// Whether the entrant has a later run than `time` on the workload, protocol and environment.
bool HasLaterRun(Connection& db, const RunKeys& keys, Time time) {
  return db
      .Select(
          "SELECT 1 FROM comparison_groups AS g "
          "CROSS JOIN comparison_groups AS sibling USING (workload, protocol, environment) "
          "CROSS JOIN counted_runs AS r ON r.comparison_group = sibling.id "
          "WHERE g.id = ? AND r.entrant = ? AND r.observed_at > ?",
          keys.group, keys.implementation.entrant, time)
      .Next();
}

bool CameByMerge(Connection& db, RowId run) {
  return db
      .Select(
          "SELECT 1 FROM runs AS r JOIN provenances AS p ON p.id = r.provenance "
          "JOIN imports AS i ON i.id = p.import WHERE r.id = ? AND i.command = ?",
          run, kMergeCommand)
      .Next();
}

}  // namespace

std::optional<RowId> RunFinder::Find(const RunSpec& spec, const RunKeys& keys) {
  const Place place{keys.group, keys.implementation.entrant};
  const Time latest = latest_.Get(place, [&] {
    return db_
        .One<Time>("SELECT max(observed_at) FROM runs WHERE comparison_group = ? AND entrant = ?",
                   place.group, place.entrant)
        .value_or(Time::min());
  });
  if (spec.observed_at > latest) {
    latest_.Remember(place, spec.observed_at);
    return std::nullopt;
  }
  return db_.One<RowId>(
      "SELECT id FROM runs INDEXED BY runs_by_entry "
      "WHERE comparison_group = ? AND entrant = ? AND observed_at = ? AND digest = ?",
      place.group, place.entrant, spec.observed_at, keys.digest);
}

std::optional<StoredRun> FindSameObservation(Connection& db, const Run& run, const RunKeys& keys) {
  const RunSpec& spec = run.spec;
  Query query = db.Select(
      "SELECT id, digest, observed_at FROM runs INDEXED BY runs_by_external_id "
      "WHERE external_id = ? AND value IS ? AND maximum_ns IS ? AND comparison_group = ? "
      "  AND trial <= ? AND NOT EXISTS (SELECT 1 FROM retracted_runs WHERE run = runs.id) "
      "ORDER BY id DESC",
      keys.external_id, keys.value, spec.timing ? spec.timing->maximum : std::nullopt, keys.group,
      run.trial);
  while (query.Next()) {
    StoredRun stored;
    RunSpec redated = spec;
    query.Read(stored.row, stored.digest, redated.observed_at);
    if (spec.status != Status::kPassed && HasLaterRun(db, keys, redated.observed_at)) continue;
    if (RunDigest(redated) == stored.digest) return stored;
  }
  return std::nullopt;
}

bool Prevails(Connection& db, const Run& arriving, bool is_merged, const Run& stored, RowId row) {
  const bool is_trusted = std::ranges::any_of(arriving.signatures, [&](const Signature& signature) {
    return IsTrusted(db, signature.key);
  });
  if (is_trusted != HasTrustedSignature(db, row)) return is_trusted;
  const auto order = [](const Run& run) {
    return std::tuple(!run.trial, !run.signatures.empty(), CanonicalNotes(run));
  };
  return is_merged && CameByMerge(db, row) && order(arriving) > order(stored);
}

}  // namespace kerneldb::store
