#include "db/store/writer.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "base/containers.h"
#include "base/error.h"
#include "db/model/facts.h"
#include "db/model/ranking.h"
#include "db/store/internal/connection.h"
#include "db/store/internal/record_rows.h"
#include "db/store/internal/run_rows.h"
#include "db/store/internal/standings.h"

namespace kerneldb::store {

// Recognises a run that arrives again. Unlike FindRunRow, it needs no DeferredIndexes, and no query
// for a run that is later than all its entrant's others in the group, as most are. It lives as long
// as one transaction.
class RunFinder {
 public:
  explicit RunFinder(Connection& connection) : db_(connection) {}

  // Each run that the transaction adds must have been asked for.
  std::optional<RowId> Find(const RunSpec& spec, const RunKeys& keys);

 private:
  struct EntrantInGroupHash {
    size_t operator()(EntrantInGroup place) const noexcept {
      return place.group * 1'000'003 + place.entrant;
    }
  };

  Connection& db_;
  Memo<EntrantInGroup, Time, kUsualMemoCapacity, EntrantInGroupHash>
      latest_;  // No run there is later.
};

std::optional<RowId> RunFinder::Find(const RunSpec& spec, const RunKeys& keys) {
  const EntrantInGroup place{keys.group.id, keys.implementation.entrant};
  const Time latest = latest_.Get(place, [&] {
    if (keys.group.is_new) return Time::min();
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

namespace {

struct StoredRun {
  RowId row = 0;
  Digest digest;
};

// Whether the entrant has a later run than `time` on the workload, protocol and environment.
bool HasLaterRun(Connection& db, const RunKeys& keys, Time time) {
  return db
      .Select(
          "SELECT 1 FROM comparison_groups AS g "
          "CROSS JOIN comparison_groups AS sibling USING (workload, protocol, environment) "
          "CROSS JOIN counted_runs AS r ON r.comparison_group = sibling.id "
          "WHERE g.id = ? AND r.entrant = ? AND r.observed_at > ?",
          keys.group.id, keys.implementation.entrant, time)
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

// The stored run that differs from this one in its date alone. Failures all look alike, and so do
// figures that `may_recur`, so those are the same observation only while nothing has followed them.
// A trial stands in only for a trial.
std::optional<StoredRun> FindSameObservation(Connection& db, const Run& run, const RunKeys& keys,
                                             bool may_recur) {
  const RunSpec& spec = run.spec;
  Query query = db.Select(
      "SELECT id, digest, observed_at FROM runs INDEXED BY runs_by_external_id "
      "WHERE external_id = ? AND value IS ? AND maximum_ns IS ? AND comparison_group = ? "
      "  AND trial <= ? AND NOT EXISTS (SELECT 1 FROM retracted_runs WHERE run = runs.id) "
      "ORDER BY id DESC",
      keys.external_id, keys.value, spec.timing ? spec.timing->maximum : std::nullopt,
      keys.group.id, run.trial);
  while (query.Next()) {
    StoredRun stored;
    RunSpec redated = spec;
    query.Read(stored.row, stored.digest, redated.observed_at);
    const bool must_be_newest = may_recur || spec.status != Status::kPassed;
    if (must_be_newest && HasLaterRun(db, keys, redated.observed_at)) continue;
    if (RunDigest(redated) == stored.digest) return stored;
  }
  return std::nullopt;
}

// One run may arrive with two sets of notes. Those under a trusted signature win. Else a file keeps
// its own, and between merged files a fixed order decides, so that their order does not.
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

}  // namespace

class Writer::State {
 public:
  State(Connection& db, Import& import) : db_(db), import_(import), import_id_(import.id) {}

  std::vector<Outcome> Add(const Batch& batch) {
    tables_.Add(batch);
    if (batch.doubts_operations) CompareTitles(batch.operations);
    std::vector<Outcome> outcomes;
    outcomes.reserve(batch.runs.size());
    const bool may_recur =
        batch.undated && batch.figures_recur && (batch.is_dated_by_user || HasNewFigure(batch));
    for (const Run& run : batch.runs) outcomes.push_back(AddRun(run, batch, may_recur));
    if (!batch.statements.empty()) deferred_indexes_.Restore();
    for (const Statement& statement : batch.statements) {
      AddStatement(statement, batch.doubt_retractions);
    }
    return outcomes;
  }

  bool Attach(const Digest& digest, const Profile& profile) {
    const RowId row = FindRunRow(db_, digest).value();
    Run run = ReadRun(db_, row);
    const std::string before = CanonicalNotes(run);
    if (!run.findings) run.findings.emplace();
    const bool had_one = std::exchange(run.findings->profile, profile).has_value();
    if (CanonicalNotes(run) == before) return false;
    if (!run.signatures.empty()) {
      throw Error(
          "run {} is signed, and the signature covers its profile; import the file with --op",
          digest.Short());
    }
    ReplaceNotes(db_, row, run, digest,
                 db_.One<RowId>("SELECT provenance FROM runs WHERE id = ?", row).value());
    return had_one;
  }

  const Omissions& omissions() const { return omissions_; }

  void Commit() {
    runs_.Flush();
    const bool added_runs = !touched_.empty();
    if (added_runs || repeats_are_news_) InsertRepeats();
    RefreshStandings(db_, std::move(touched_));
    deferred_indexes_.Restore();
    transaction_.Commit();
    if (added_runs) import_.id = import_id_;
  }

 private:
  using Text = std::optional<std::string>;
  using ProvenanceKey = std::tuple<Provenance, Text, Text>;  // With a row's two native columns.

  void CompareTitles(const std::vector<Record>& operations) {
    for (const Record& operation : operations) {
      const std::string stored = TitleOf(ReadRecord(db_, Kind::kOperation, operation.digest));
      if (stored != TitleOf(operation)) omissions_.titles[TitleOf(operation)] = stored;
    }
  }

  RunKeys KeysOf(const Run& run) {
    const Primary primary = PrimaryOf(run.spec);
    return {.digest = run.known_digest ? *run.known_digest : RunDigest(run.spec),
            .group = tables_.Group(run.spec, primary.metric),
            .implementation = tables_.FindImplementation(run.spec.implementation),
            .value = primary.value};
  }

  bool HasNewFigure(const Batch& batch) {
    return std::ranges::any_of(batch.runs, [&](const Run& run) {
      if (run.spec.status != Status::kPassed) return false;
      RunKeys keys = KeysOf(run);
      keys.external_id = tables_.ExternalId(run.spec.source_native.value().external_id.value()).id;
      return !FindSameObservation(db_, run, keys, /*may_recur=*/false);
    });
  }

  Outcome AddRun(const Run& run, const Batch& batch, bool may_recur) {
    const bool undated = batch.undated;
    const RunSpec& spec = run.spec;
    RunKeys keys = KeysOf(run);
    CheckSignatures(db_, run);
    if (const auto row = finder_.Find(spec, keys)) {
      if (batch.corrects_notes && RestoreIfCorrected(run, keys.digest, *row)) {
        return {keys.digest, true};
      }
      if (IsMerging() || !run.signatures.empty()) Reconcile(run, keys.digest, *row);
      if (undated) NoteRepeat(run, *row, !run.provenance.labels.empty());
      return {keys.digest, false};
    }
    if (spec.source_native && spec.source_native->external_id) {
      const auto [id, is_new] = tables_.ExternalId(*spec.source_native->external_id);
      keys.external_id = id;
      if (const auto same =
              undated && !is_new ? FindSameObservation(db_, run, keys, may_recur) : std::nullopt) {
        NoteRepeat(run, same->row, true);
        return {same->digest, false};
      }
    }
    const RowId row = runs_.Insert(run, keys, ProvenanceId(run));
    InsertSignatures(db_, row, run);
    deferred_indexes_.NoteAdded(row, keys.group.is_new);
    touched_.push_back({keys.group.id, keys.implementation.entrant});
    return {keys.digest, true};
  }

  bool IsMerging() const { return import_.command == kMergeCommand; }

  // Labels lie outside the digest, so a run that had the wrong ones is still the same run.
  bool RestoreIfCorrected(const Run& run, const Digest& digest, RowId row) {
    if (!db_.Select("SELECT 1 FROM retracted_runs WHERE run = ?", row).Next()) return false;
    runs_.Flush();
    Run stored = ReadRun(db_, row);
    if (!stored.signatures.empty() ||
        std::tie(stored.provenance, stored.trial) == std::tie(run.provenance, run.trial)) {
      ++omissions_.retracted;
      return false;
    }
    std::tie(stored.provenance, stored.trial) = std::tie(run.provenance, run.trial);
    ReplaceNotes(db_, row, stored, digest, ProvenanceId(run));
    const Time retracted_at =
        db_.One<Time>("SELECT max(created_at) FROM statements WHERE run = ? AND topic = ?", row,
                      TopicName(Topic::kRetraction))
            .value();
    InsertStatement(db_, row,
                    {.run = digest,
                     .topic = Topic::kRetraction,
                     .type = kRestored,
                     .note = "It was imported again, with other labels.",
                     .created_at = std::max(Now(), retracted_at + Time::duration(1))});
    touched_.push_back(EntrantInGroupOf(db_, row));
    return true;
  }

  void Reconcile(const Run& run, const Digest& digest, RowId row) {
    runs_.Flush();
    if (const Run stored = ReadRun(db_, row); CanonicalNotes(stored) != CanonicalNotes(run)) {
      if (!Prevails(db_, run, IsMerging(), stored, row)) {
        omissions_.signatures += std::ssize(run.signatures);
        return;
      }
      ReplaceNotes(db_, row, run, digest, ProvenanceId(run));
      touched_.push_back(EntrantInGroupOf(db_, row));
    }
    InsertSignatures(db_, row, run);
  }

  void AddStatement(const Statement& statement, bool doubt_retractions) {
    if (const auto fault = StatementFault(statement)) {
      throw Error("{} about run {}: {}", statement.type, statement.run.Short(), *fault);
    }
    const std::optional<RowId> run = FindRunRow(db_, statement.run);
    if (!run) {
      throw Error("{} about run {}: that run is neither stored nor in this import; import it too",
                  statement.type, statement.run.Short());
    }
    if (HasStatement(db_, statement)) return;
    if (statement.topic == Topic::kRetraction) {
      if (doubt_retractions && !(statement.signature && IsTrusted(db_, statement.signature->key))) {
        ++omissions_.retractions;
        return;
      }
      touched_.push_back(EntrantInGroupOf(db_, *run));
    }
    InsertStatement(db_, *run, statement);
  }

  // The same file under the same date, imported again, leaves the database as it was.
  void NoteRepeat(const Run& run, RowId row, bool has_new_date_or_labels) {
    repeats_[run.provenance].push_back(row);
    repeats_are_news_ |= has_new_date_or_labels;
  }

  void InsertRepeats() {
    for (const auto& [provenance, rows] : repeats_) {
      const RowId id = ProvenanceId({.provenance = provenance});
      for (const RowId row : rows) {
        db_.Execute("INSERT OR IGNORE INTO repeats VALUES (?, ?)", id, row);
      }
    }
  }

  RowId ProvenanceId(const Run& run) {
    const auto& native = run.spec.source_native;
    const auto native_source =
        native ? std::optional<std::string_view>(native->source) : std::nullopt;
    static const Text kNone;
    const Text& benchmark = native ? native->benchmark : kNone;
    const auto key = std::tie(run.provenance, native_source, benchmark);
    if (!last_provenance_ || last_provenance_->first != key) {
      last_provenance_.emplace(key, provenances_.Get(key, [&] {
        return InsertProvenance(run.provenance, Text(native_source), benchmark);
      }));
    }
    return last_provenance_->second;
  }

  RowId InsertProvenance(const Provenance& provenance, const Text& native_source,
                         const Text& benchmark) {
    const auto& [source, host, campaign, labels] = provenance;
    db_.Execute("INSERT OR IGNORE INTO sources (slug, title, license) VALUES (?, ?, ?)",
                source.slug, source.title, source.license);
    const RowId id = db_.Insert(
        "INSERT INTO provenances (import, source, host, campaign, native_source, native_benchmark) "
        "VALUES (?, (SELECT id FROM sources WHERE slug = ?), ?, ?, ?, ?)",
        ImportId(), source.slug, host, campaign, native_source, benchmark);
    for (const auto& [name, value] : labels) {
      db_.Execute("INSERT INTO labels VALUES (?, ?, ?)", id, name, value);
    }
    return id;
  }

  // Made only when needed, so that an import that brings nothing leaves no trace.
  RowId ImportId() {
    if (!import_id_) {
      import_id_ =
          db_.Insert("INSERT INTO imports (command, description, started_at) VALUES (?, ?, ?)",
                     import_.command, import_.description, Now());
    }
    return *import_id_;
  }

  Connection& db_;
  Transaction transaction_{db_};
  RecordTables tables_{db_};
  RunFinder finder_{db_};
  RunInserter runs_{db_, tables_};
  DeferredIndexes deferred_indexes_{db_};
  Import& import_;
  std::optional<RowId> import_id_;
  Memo<ProvenanceKey, RowId> provenances_;
  std::optional<std::pair<ProvenanceKey, RowId>> last_provenance_;
  std::vector<EntrantInGroup> touched_;
  std::map<Provenance, std::vector<RowId>> repeats_;
  bool repeats_are_news_ = false;
  Omissions omissions_;
};

Writer::Writer(Database& database, Import& import)
    : state_(std::make_unique<State>(database.connection(), import)) {}
Writer::~Writer() = default;

std::vector<Outcome> Writer::Add(const Batch& batch) { return state_->Add(batch); }
bool Writer::Attach(const Digest& run, const Profile& profile) {
  return state_->Attach(run, profile);
}
void Writer::Commit() { state_->Commit(); }
const Omissions& Writer::omissions() const { return state_->omissions(); }

std::optional<Import> LatestImport(const Database& database) {
  Query query = database.connection().Select(
      "SELECT command, description, id FROM imports ORDER BY command = ?, id DESC LIMIT 1",
      kMergeCommand);
  if (!query.Next()) return std::nullopt;
  Import import;
  query.Read(import.command, import.description, import.id);
  return import;
}

std::optional<int64_t> LastImportWith(const Database& database, int64_t run_row, int64_t before) {
  return database.connection().One<int64_t>(
      "SELECT max(import) FROM provenances WHERE +import < ?2 AND id IN ("
      "  SELECT provenance FROM runs WHERE id = ?1 UNION "
      "  SELECT provenance FROM repeats WHERE run = ?1)",
      run_row, before);
}

}  // namespace kerneldb::store
