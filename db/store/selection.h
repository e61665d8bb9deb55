// Some runs, and all that they refer to, in an order that is the same in every file.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "db/model/record.h"
#include "db/model/run.h"
#include "db/model/statement.h"
#include "db/store/database.h"
#include "db/store/filter.h"

namespace kerneldb::store {

class Snapshot;

// Writers wait for as long as it lives.
class Selection {
 public:
  template <class... Args>
  using Take = std::function<void(const Args&...)>;

  // Those of `runs` that the filter passes; with no `runs`, all that it passes.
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
  // Logs, raw samples and operations' sources, as far as they are stored.
  void ForEachArtifact(const Take<Digest, std::string>& take) const;
  void ForEachRun(const Take<Digest, Run>& take) const;
  void ForEachStatement(const Take<Statement>& take) const;

 private:
  const Database& database_;
  std::unique_ptr<Snapshot> snapshot_;
};

}  // namespace kerneldb::store
