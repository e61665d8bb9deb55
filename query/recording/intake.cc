#include "query/recording/intake.h"

#include <fmt/core.h>

#include "db/model/text.h"
#include "query/output/table.h"

namespace kerneldb::query {

Intake::Intake(const Invocation& invocation, bool dry_run)
    : invocation_(invocation),
      dry_run_(dry_run),
      import_{"import", ValidUtf8(Join(invocation.operands(), " "))} {}

void Intake::BeginFile(const std::string& name) { tallies_.push_back({name}); }

void Intake::Add(Batch batch) {
  constexpr size_t kMostHeld = 10'000;
  held_runs_ += batch.runs.size();
  held_.emplace_back(tallies_.size() - 1, std::move(batch));
  if (held_runs_ > kMostHeld) WriteHeld();
}

void Intake::Skip(int64_t entries, const std::string& reason) {
  tallies_.back().skipped += entries;
  skipped_by_reason_[reason] += entries;
}

void Intake::Assume(const std::string& what, const std::string& flag) {
  files_by_assumption_[fmt::format("{} ({})", what, flag)].push_back(tallies_.back().file);
}

void Intake::Warn(const std::string& message) {
  query::Warn(tallies_.back().file + ": " + message);
}

void Intake::SkipFile(const std::string& name) { skipped_files_.push_back(name); }

void Intake::WriteHeld() {
  if (!writer_) {
    const bool is_imagined = dry_run_ && !std::filesystem::exists(invocation_.DatabasePath());
    database_ = is_imagined ? store::Database::Temporary()
                            : invocation_.OpenDatabase(store::Access::kCreate);
    writer_.emplace(*database_, import_);
  }
  for (const auto& [file, batch] : held_) {
    Tally& tally = tallies_[file];
    for (const store::Outcome& outcome : writer_->Add(batch))
      ++(outcome.added ? tally.added : tally.present);
    for (const Run& run : batch.runs) tally.failed += run.spec.status == Status::kPassed ? 0 : 1;
  }
  held_.clear();
  held_runs_ = 0;
}

void Intake::Finish() {
  WriteHeld();
  if (!dry_run_) writer_->Commit();
  writer_.reset();
  PrintNotes();
  PrintSummary();
}

void Intake::PrintNotes() const {
  for (const auto& [assumption, files] : files_by_assumption_) {
    const std::string subject =
        files.size() == 1 ? files.front() : Count(std::ssize(files), "file");
    Note(fmt::format("assumed{}: {}", files.size() == tallies_.size() ? "" : " for " + subject,
                     assumption));
  }
  for (const auto& [reason, entries] : skipped_by_reason_) {
    Note(fmt::format("skipped {}: {}", Count(entries, "entry", "entries"), reason));
  }
  for (const std::string& file : skipped_files_)
    Note(fmt::format("skipped {}: of no known format", file));
}

void Intake::PrintSummary() const {
  const Format format = invocation_.format();
  std::vector<Column> columns = {
      {"file", Fit::kShrink}, {"added"}, {"already_present"}, {"failed_at_source"}, {"skipped"}};
  if (format != Format::kTable) columns.push_back({"import_id"});
  Table table(format, columns);
  Tally total;
  for (const Tally& tally : tallies_) {
    Row row = {tally.file, tally.added, tally.present, tally.failed, tally.skipped};
    if (format != Format::kTable) row.emplace_back(import_.id);
    table.Add(row);
    total.added += tally.added;
    total.present += tally.present;
  }
  table.Print();
  if (format != Format::kTable) return;
  Print(fmt::format(
      "{} {}{}{}.\n", dry_run_ ? "Dry run: would add" : "Added", Count(total.added, "run"),
      import_.id ? fmt::format(" as import {}", *import_.id) : "",
      total.present > 0 ? "; " + Count(total.present, "was", "were") + " already present" : ""));
}

}  // namespace kerneldb::query
