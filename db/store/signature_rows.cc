#include "db/store/signature_rows.h"

#include "db/model/comparison.h"
#include "db/model/error.h"
#include "db/store/record_rows.h"

namespace kerneldb::store {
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

}  // namespace kerneldb::store
