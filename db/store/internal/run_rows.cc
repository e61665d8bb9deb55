#include "db/store/internal/run_rows.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "db/model/canonical_json.h"
#include "db/model/codec.h"
#include "db/model/ranking.h"
#include "db/store/internal/finding_rows.h"
#include "db/store/internal/record_rows.h"
#include "db/store/internal/seat_rows.h"

namespace kerneldb::store {
namespace {

// The bits of runs.parts.
constexpr int64_t kHasTiming = 1;
constexpr int64_t kHasMeasurements = 2;
constexpr int64_t kHasNativeMetrics = 4;
constexpr int64_t kHasEvidence = 8;

int64_t PartsOf(const RunSpec& spec) {
  return (spec.timing ? kHasTiming : 0) | (spec.measurements ? kHasMeasurements : 0) |
         (spec.source_native && spec.source_native->metrics ? kHasNativeMetrics : 0) |
         (spec.evidence ? kHasEvidence : 0);
}

void InsertArtifactReference(Connection& db, RowId run, std::string_view role,
                             const std::optional<ArtifactReference>& artifact) {
  if (!artifact) return;
  db.Execute("INSERT INTO run_artifacts VALUES (?, ?, ?, nullif(?, ?))", run, role,
             artifact->digest, artifact->uri, artifact->digest.Urn());
}

// Returns them by their role: "samples", "log" or "evidence_samples".
std::map<std::string, std::optional<ArtifactReference>> ReadArtifactReferences(Connection& db,
                                                                               RowId run) {
  std::map<std::string, std::optional<ArtifactReference>> references;
  for (Query query = db.Select("SELECT role, digest, uri FROM run_artifacts WHERE run = ?", run);
       query.Next();) {
    const auto role = query.Get<std::string>();
    const auto digest = query.Get<Digest>();
    references[role] = {query.Get<std::optional<std::string>>().value_or(digest.Urn()), digest};
  }
  return references;
}

std::vector<Measurement> ReadMeasurements(Connection& db, RowId run) {
  std::vector<Measurement> measurements;
  Query query = db.Select(
      "SELECT m.name, m.unit, m.statistic, x.value, x.sample_count FROM measurements AS x "
      "JOIN metrics AS m ON m.id = x.metric WHERE x.run = ? ORDER BY x.position",
      run);
  while (query.Next()) {
    Measurement& m = measurements.emplace_back();
    query.Read(m.metric, m.unit, m.statistic, m.value, m.sample_count);
  }
  return measurements;
}

std::vector<Signature> ReadSignatures(Connection& db, RowId run) {
  std::vector<Signature> signatures;
  Query query =
      db.Select("SELECT public_key, signature FROM signatures WHERE run = ? ORDER BY 1", run);
  while (query.Next()) {
    Signature& signature = signatures.emplace_back();
    query.Read(signature.key.bytes, signature.bytes);
  }
  return signatures;
}

std::map<std::string, double> ReadNativeMetrics(Connection& db, RowId run) {
  Query query = db.Select(
      "SELECT text, substr(figures, 2, length(figures) - 2) FROM native_metrics "
      "JOIN texts ON id = names WHERE run = ?",
      run);
  if (!query.Next()) return {};
  // Parsing both lists as JSON for each run would add a tenth to reading it. So the names, which
  // many runs share, are parsed once, and the figures are split at their commas.
  thread_local Memo<std::string, std::vector<std::string>, 1'000> known_names;
  const auto list = query.Get<std::string>();
  const std::vector<std::string>& names = known_names.Get(list, [&] {
    return Decode<std::vector<std::string>>(ParseJsonLine(list, db.path()), "a list of names");
  });
  const std::vector<std::string> figures = Split(query.Get<std::string>(), ',');
  std::map<std::string, double> metrics;
  for (size_t i = 0; figures.size() == names.size() && i < names.size(); ++i) {
    if (const auto figure = ParseNumber(figures[i])) metrics.emplace(names[i], *figure);
  }
  if (metrics.size() == names.size()) return metrics;
  throw Error("{}: a run's figures do not match their names; the file is damaged", db.path());
}

// Fills in run.provenance, and returns the part of sourceNative that is kept with it.
std::optional<SourceNative> ReadProvenance(Connection& db, RowId id, Provenance& provenance) {
  Query query = db.Select(
      "SELECT s.slug, s.title, s.license, p.host, p.campaign, p.native_source, p.native_benchmark "
      "FROM provenances AS p JOIN sources AS s ON s.id = p.source WHERE p.id = ?",
      id);
  if (!query.Next()) {
    throw Error("{}: a run's provenance is missing; the file is damaged", db.path());
  }
  std::optional<std::string> native_source;
  std::optional<std::string> benchmark;
  query.Read(provenance.source.slug, provenance.source.title, provenance.source.license,
             provenance.host, provenance.campaign, native_source, benchmark);
  for (Query labels = db.Select("SELECT name, value FROM labels WHERE provenance = ?", id);
       labels.Next();) {
    labels.Read(provenance.labels[labels.Get<std::string>()]);
  }
  if (!native_source) return std::nullopt;
  return SourceNative{*native_source, benchmark};
}

}  // namespace

RowId RunInserter::Insert(const Run& run, const RunKeys& keys, RowId provenance) {
  const RunSpec& spec = run.spec;
  const Timing timing = spec.timing.value_or(Timing{});
  const Correctness correctness = spec.correctness.value_or(Correctness{});
  const Evidence evidence = spec.evidence.value_or(Evidence{});
  const auto bound = [&](size_t side) {
    return timing.confidence95 ? std::optional((*timing.confidence95)[side]) : std::nullopt;
  };
  const RowId id = db_.Insert(
      "INSERT INTO runs (digest, comparison_group, entrant, implementation, provenance, status, "
      "  observed_at, trial, value, external_id, parts, samples, median_ns, mean_ns, p05_ns, "
      "  p95_ns, minimum_ns, maximum_ns, mad_ns, ci_low_ns, ci_high_ns, comparator, "
      "  maximum_absolute_error, maximum_relative_error, matched_ratio, harness_repository, "
      "  harness_commit, observed_at_text, metadata, sample, message, rerun_of, seal) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), "
      "  ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      keys.digest, keys.group.id, keys.implementation.entrant, keys.implementation.id, provenance,
      StatusName(spec.status), spec.observed_at, run.trial, keys.value, keys.external_id,
      PartsOf(spec), timing.samples, timing.median, timing.mean, timing.p05, timing.p95,
      timing.minimum, timing.maximum, timing.mad, bound(0), bound(1), correctness.comparator,
      correctness.maximum_absolute_error, correctness.maximum_relative_error,
      correctness.matched_ratio, evidence.harness_repository, evidence.harness_commit,
      spec.observed_at_text, run.metadata, run.sample, run.message, run.rerun_of,
      SealOf(run, keys.digest));
  InsertFigures(id, spec);
  if (run.seat) InsertSeat(db_, id, *run.seat);
  InsertFindings(db_, id, run);
  InsertArtifactReference(db_, id, "samples", timing.raw_samples);
  InsertArtifactReference(db_, id, "log", evidence.logs);
  InsertArtifactReference(db_, id, "evidence_samples", evidence.raw_samples);
  return id;
}

void RunInserter::InsertFigures(RowId run, const RunSpec& spec) {
  if (spec.measurements) {
    for (int64_t position = 0; const Measurement& m : *spec.measurements) {
      measurements_.Add({run, position++, tables_.MetricId({m.metric, m.statistic, m.unit}),
                         m.value, m.sample_count ? Value(*m.sample_count) : Value()});
    }
  }
  if (spec.source_native && spec.source_native->metrics && !spec.source_native->metrics->empty()) {
    std::string names;
    std::string figures;
    for (const auto& [name, value] : *spec.source_native->metrics) {
      AppendString(names += names.empty() ? '[' : ',', name);
      AppendNumber(figures += figures.empty() ? '[' : ',', value);
    }
    native_metrics_.Add({run, tables_.TextId(names + ']'), figures + ']'});
  }
}

void RunInserter::Flush() {
  measurements_.Flush();
  native_metrics_.Flush();
}

void ReplaceNotes(Connection& db, RowId id, const Run& run, const Digest& digest,
                  RowId provenance) {
  db.Execute(
      "UPDATE runs SET provenance = ?, trial = ?, metadata = ?, sample = ?, message = ?, "
      "  rerun_of = ?, seal = ? WHERE id = ?",
      provenance, run.trial, run.metadata, run.sample, run.message, run.rerun_of,
      SealOf(run, digest), id);
  for (const char* table : kTablesOfNotes) {
    db.Execute(fmt::format("DELETE FROM {} WHERE run = ?", table), id);
  }
  if (run.seat) InsertSeat(db, id, *run.seat);
  InsertFindings(db, id, run);
  db.Execute("DELETE FROM signatures WHERE run = ?", id);
}

Run ReadRun(Connection& db, RowId id) {
  Query query = db.Select(
      "SELECT i.digest, w.digest, p.digest, e.digest, r.observed_at, r.observed_at_text, "
      "  r.metadata, r.sample, r.message, r.trial, r.rerun_of, r.status, r.parts, r.provenance, "
      "  n.text, m.statistic, r.samples, median_ns, mean_ns, p05_ns, p95_ns, minimum_ns, "
      "  maximum_ns, mad_ns, ci_low_ns, ci_high_ns, comparator, maximum_absolute_error, "
      "  maximum_relative_error, matched_ratio, harness_repository, harness_commit "
      "FROM runs AS r JOIN comparison_groups AS g ON g.id = r.comparison_group "
      "JOIN implementations AS i ON i.id = r.implementation "
      "JOIN workloads AS w ON w.id = g.workload JOIN protocols AS p ON p.id = g.protocol "
      "JOIN environments AS e ON e.id = g.environment "
      "LEFT JOIN metrics AS m ON m.id = g.metric LEFT JOIN names AS n ON n.id = r.external_id "
      "WHERE r.id = ?",
      id);
  if (!query.Next()) throw Error("{}: a run's records are missing; the file is damaged", db.path());

  Run run;
  RunSpec& spec = run.spec;
  query.Read(spec.implementation, spec.workload, spec.protocol, spec.environment, spec.observed_at,
             spec.observed_at_text, run.metadata, run.sample, run.message, run.trial, run.rerun_of);
  spec.status = ParseStatus(query.Get<std::string>()).value();
  const auto parts = query.Get<int64_t>();

  spec.source_native = ReadProvenance(db, query.Get<RowId>(), run.provenance);
  const auto external_id = query.Get<std::optional<std::string>>();
  if (spec.source_native) spec.source_native->external_id = external_id;
  if (spec.source_native && (parts & kHasNativeMetrics) != 0) {
    spec.source_native->metrics = ReadNativeMetrics(db, id);
  }
  if ((parts & kHasMeasurements) != 0) spec.measurements = ReadMeasurements(db, id);

  Timing timing;
  std::optional<int64_t> low;
  std::optional<int64_t> high;
  query.Read(timing.primary_statistic, timing.samples, timing.median, timing.mean, timing.p05,
             timing.p95, timing.minimum, timing.maximum, timing.mad, low, high);
  if (low && high) timing.confidence95 = {*low, *high};
  auto artifacts = ReadArtifactReferences(db, id);
  timing.raw_samples = artifacts["samples"];
  if ((parts & kHasTiming) != 0) spec.timing = timing;

  Correctness correctness;
  query.Read(correctness.comparator, correctness.maximum_absolute_error,
             correctness.maximum_relative_error, correctness.matched_ratio);
  if (!correctness.comparator.empty()) spec.correctness = correctness;

  if ((parts & kHasEvidence) != 0) {
    spec.evidence = Evidence{artifacts["log"], artifacts["evidence_samples"]};
    query.Read(spec.evidence->harness_repository, spec.evidence->harness_commit);
  }
  run.seat = ReadSeat(db, id);
  ReadFindings(db, id, run);
  run.signatures = ReadSignatures(db, id);
  return run;
}

EntrantInGroup EntrantInGroupOf(Connection& db, RowId id) {
  Query query = db.Select("SELECT comparison_group, entrant FROM runs WHERE id = ?", id);
  query.Next();
  return {query.Get<RowId>(), query.Get<RowId>()};
}

std::optional<RowId> FindRunRow(Connection& db, const Digest& digest) {
  return db.One<RowId>("SELECT id FROM runs WHERE 'sha256:' || lower(hex(digest)) = ?",
                       digest.Text());
}

void DeferredIndexes::NoteAdded(RowId run, bool starts_group) {
  if (starts_group) ++groups_added_;
  // Few runs are ever deleted, so the newest one's id counts them well enough.
  if (++added_ < kLeastAdded || added_ < run / 4 || !dropped_.empty()) return;
  constexpr std::string_view kDeferred = R"(
    SELECT tbl_name, name, sql, stat FROM sqlite_master LEFT JOIN sqlite_stat1 ON idx = name
    WHERE name IN (
      'runs_by_digest', 'runs_by_run_id', 'comparison_groups_by_environment', 'standings_by_time'))";
  for (Query query = db_.Select(kDeferred); query.Next();) {
    Dropped& index = dropped_.emplace_back();
    query.Read(index.table, index.name, index.definition, index.statistics);
  }
  for (const Dropped& index : dropped_) db_.ExecuteScript("DROP INDEX " + index.name);
}

void DeferredIndexes::Restore() {
  if (dropped_.empty()) return;
  // Each of the sorter's two threads takes as much memory again as the cache.
  const int64_t cache = db_.One<int64_t>("PRAGMA cache_size").value();
  db_.ExecuteScript("PRAGMA cache_size = -16000; PRAGMA threads = 1");
  // Inserting row by row leaves an eighth of each page of an index empty. Building the indexes
  // anew fills them, and takes a tenth of an import's time. That is worth it where most runs bring
  // a group and a standing of their own, and so take the most room.
  if (2 * groups_added_ > added_) db_.ExecuteScript("REINDEX");
  for (const auto& [table, name, definition, statistics] : dropped_) {
    db_.Execute(definition);
    if (statistics) {
      db_.Execute("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", table, name, statistics);
    }
  }
  db_.ExecuteScript(fmt::format("PRAGMA cache_size = {}; PRAGMA threads = 0", cache));
  dropped_.clear();
  added_ = groups_added_ = 0;
}

namespace {

std::optional<Digest> StoredExperiment(Connection& db, const RunSpec& spec) {
  return ExperimentOf(spec, ReadRecord(db, Kind::kImplementation, spec.implementation),
                      ReadRecord(db, Kind::kEnvironment, spec.environment));
}

bool Signs(Connection& db, const Signature& signature, const Run& run) {
  return signature.Covers(RunPayload(run, ReadEntrantOf(db, run.spec.implementation)));
}

}  // namespace

void CheckSignatures(Connection& db, const Run& run) {
  for (const Signature& signature : run.signatures) {
    if (Signs(db, signature, run)) continue;
    throw Error(
        "run {}: the signature by key {} does not hold, so the run, its notes or its entrant's "
        "name was changed after it was signed; ask the sender for the original",
        RunDigest(run.spec).Short(), signature.key.Fingerprint().Short());
  }
}

void InsertSignatures(Connection& db, RowId id, const Run& run) {
  for (const auto& [key, bytes] : run.signatures) {
    db.Execute(
        "INSERT OR REPLACE INTO signatures (run, public_key, signature, seal, experiment, value) "
        "SELECT id, ?, ?, seal, ?, ? FROM runs WHERE id = ?",
        Blob{key.bytes}, Blob{bytes}, StoredExperiment(db, run.spec), PrimaryOf(run.spec).value,
        id);
  }
}

bool SignatureHolds(Connection& db, RowId id, const Run& run, const Signature& signature) {
  Query row = db.Select(
      "SELECT 1 FROM signatures AS s JOIN runs AS r ON r.id = s.run AND r.seal = s.seal "
      "WHERE s.run = ? AND s.public_key = ? AND s.experiment IS ? AND s.value IS ?",
      id, Blob{signature.key.bytes}, StoredExperiment(db, run.spec), PrimaryOf(run.spec).value);
  return row.Next() && Signs(db, signature, run);
}

bool IsTrusted(Connection& db, const PublicKey& key) {
  return db.Select("SELECT 1 FROM trusted_keys WHERE public_key = ?", Blob{key.bytes}).Next();
}

bool HasTrustedSignature(Connection& db, RowId id) {
  return db
      .Select("SELECT 1 FROM valid_signatures JOIN trusted_keys USING (public_key) WHERE run = ?",
              id)
      .Next();
}

bool HasStatement(Connection& db, const Statement& statement) {
  return db.Select("SELECT 1 FROM statements WHERE digest = ?", StatementDigest(statement)).Next();
}

void InsertStatement(Connection& db, RowId run, const Statement& statement) {
  std::optional<Blob> key;
  std::optional<Blob> signature;
  if (statement.signature) {
    key = {statement.signature->key.bytes};
    signature = {statement.signature->bytes};
  }
  db.Execute(
      "INSERT INTO statements (digest, run, topic, type, note, author, url, measured_ns, resolves, "
      "  created_at, public_key, signature) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      StatementDigest(statement), run, TopicName(statement.topic), statement.type, statement.note,
      statement.author, statement.url, statement.measured_ns, statement.resolves,
      statement.created_at, key, signature);
}

Statement ReadStatement(Connection& db, RowId id) {
  Query query = db.Select(
      "SELECT topic, r.digest, type, note, author, url, measured_ns, resolves, created_at, "
      "  public_key, signature FROM statements AS s JOIN runs AS r ON r.id = s.run WHERE s.id = ?",
      id);
  const auto topic = query.Next() ? ParseTopic(query.Get<std::string>()) : std::nullopt;
  if (!topic) throw Error("{}: a statement has no run or no topic; the file is damaged", db.path());
  Statement statement{.topic = *topic};
  query.Read(statement.run, statement.type, statement.note, statement.author, statement.url,
             statement.measured_ns, statement.resolves, statement.created_at);
  if (const auto key = query.Get<std::optional<std::string>>()) {
    statement.signature = {{*key}, query.Get<std::string>()};
  }
  return statement;
}

}  // namespace kerneldb::store
