// Stores what the importers find, in one transaction, and accounts for every entry.
#pragma once

#include <future>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "db/import/importer.h"
#include "db/store/writer.h"
#include "query/cli/invocation.h"
#include "query/output/progress.h"
#include "query/recording/intake_summary.h"

namespace kerneldb::query {

class Intake : public ImportSink {
 public:
  Intake(const Invocation& invocation, const std::string& command);

  void BeginFile(const std::string& name) override;
  void Add(Batch batch) override;
  void Skip(int64_t entries, const std::string& reason) override;
  void Assume(Assumption assumption) override;
  void Warn(const std::string& message) override;
  void SkipFile(const std::string& name) override;
  void WarnOfImport(const std::string& message) override;
  void Advance(double fraction, const std::string& file) override;

  // Commits, unless it is a dry run, and prints the summary.
  void Finish();

 private:
  using Held = std::vector<std::pair<size_t, Batch>>;
  // By the file's place in the summary.
  using Counts = std::map<size_t, FileAccount>;

  void WriteHeld(std::launch when);
  void AwaitWriting();

  const Invocation& invocation_;
  store::Import import_;
  std::optional<store::Database> database_;
  std::optional<store::Writer> writer_;

  // Batches, with their files' places in the summary. The database is opened only when many are
  // held or all are read, so that a small import that fails neither creates nor locks it.
  Held held_;
  Held being_written_;
  size_t held_records_ = 0;  // A kilobyte of source or samples counts as one.

  IntakeSummary summary_;
  Progress progress_;

  // Batches are written while the next are read. It comes last, so that it ends before the writer.
  std::future<Counts> writing_;
};

}  // namespace kerneldb::query
