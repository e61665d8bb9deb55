// Gives stored records back exactly as they were handed in: one at a time, a selection of them for
// a bundle, or all of them for a merge. What comes out hashes to the digest that went in.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "db/model/batch.h"
#include "db/model/filter.h"
#include "db/store/database.h"

namespace kerneldb::store {

// These throw an Error if there is no such record. Kind::kWorkload finds suites too.
Run LoadRun(const Database& database, const Digest& digest);
FullRun LoadFullRun(const Database& database, const Digest& digest);
Record LoadRecord(const Database& database, Kind kind, const Digest& digest);
Implementation LoadImplementation(const Database& database, const Digest& digest);
Entrant LoadEntrant(const Database& database, const Digest& implementation);

// An imported run may name a log or samples that lie elsewhere, so an artifact may be missing.
std::optional<std::string> LoadArtifact(const Database& database, const Digest& digest);

class Snapshot;

// Some runs, and all that they refer to. The order is the same in every file, so the same runs make
// the same bundle. It sees one state of the file, and writers wait for as long as it lives.
class Selection {
 public:
  template <class... Args>
  using Take = std::function<void(const Args&...)>;

  // Selects those of `runs` that the filter passes or, with no `runs`, all that it passes.
  Selection(const Database& database, const Filter& filter, std::span<const Digest> runs);
  ~Selection();

  int64_t size() const;
  // Drops the trials and the retracted runs, and returns how many they were.
  int64_t KeepCounted();

  void ForEachSource(const Take<Source>& take) const;
  void ForEachProject(const Take<Record>& take) const;
  void ForEachOperation(const Take<Record>& take) const;
  void ForEachWorkload(const Take<Record>& take) const;
  void ForEachImplementation(const Take<Implementation>& take) const;
  // Gives the logs, raw samples and operations' sources, as far as they are stored.
  void ForEachArtifact(const Take<Digest, std::string>& take) const;
  void ForEachRun(const Take<Digest, Run>& take) const;
  void ForEachStatement(const Take<Statement>& take) const;

 private:
  const Database& database_;
  std::unique_ptr<Snapshot> snapshot_;
};

// Gives all of a file's records in small batches, of which none refers to a later one. `take` is
// also told what fraction of the runs is done. The file may be a stranger's, so every digest is
// computed afresh, a row that disagrees with its own is an Error, and keys and settings stay
// behind.
void ForEachBatch(const Database& database, const std::function<void(Batch, double)>& take);

}  // namespace kerneldb::store
