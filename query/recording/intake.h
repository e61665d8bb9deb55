// Stores what the importers find, in one transaction, and accounts for every entry.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "db/import/importer.h"
#include "db/store/writer.h"
#include "query/cli/invocation.h"

namespace kerneldb::query {

class Intake : public ImportSink {
 public:
  Intake(const Invocation& invocation, bool dry_run);

  void BeginFile(const std::string& name) override;
  void Add(Batch batch) override;
  void Skip(int64_t entries, const std::string& reason) override;
  void Assume(const std::string& what, const std::string& flag) override;
  void Warn(const std::string& message) override;
  void SkipFile(const std::string& name) override;

  // Commits, unless it is a dry run, and prints the summary.
  void Finish();

 private:
  struct Tally {
    std::string file;
    int64_t added = 0;
    int64_t present = 0;
    int64_t failed = 0;  // Of those two.
    int64_t skipped = 0;
  };

  void WriteHeld();
  void PrintNotes() const;
  void PrintSummary() const;

  const Invocation& invocation_;
  bool dry_run_;
  store::Import import_;
  std::optional<store::Database> database_;
  std::optional<store::Writer> writer_;

  // Batches, with their files' places in `tallies_`. The database is opened only when many are
  // held or all are read, so that a small import that fails neither creates nor locks it.
  std::vector<std::pair<size_t, Batch>> held_;
  size_t held_runs_ = 0;

  std::vector<Tally> tallies_;
  std::map<std::string, std::vector<std::string>> files_by_assumption_;
  std::map<std::string, int64_t> skipped_by_reason_;
  std::vector<std::string> skipped_files_;
};

}  // namespace kerneldb::query
