#include "query/recording/intake.h"

#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb::query {
namespace {

void WriteCounted(store::Writer& writer, const Batch& batch, FileAccount& account) {
  try {
    for (const store::Outcome& outcome : writer.Add(batch)) {
      ++(outcome.added ? account.added : account.present);
    }
  } catch (const Error& error) {
    throw Error("{}: {}", account.name, error.what());
  }
  for (const Run& run : batch.runs) account.failed += run.spec.status == Status::kPassed ? 0 : 1;
}

size_t WeightOf(const Batch& batch) {
  size_t bytes = 0;
  for (const std::string& artifact : batch.artifacts) bytes += artifact.size();
  for (const Implementation& implementation : batch.implementations) {
    for (const SourceFile& file : implementation.files) bytes += file.content.size();
  }
  return bytes / 1024 + batch.runs.size() + batch.implementations.size() + batch.workloads.size() +
         batch.operations.size() + batch.environments.size() + batch.statements.size();
}

void WarnOfOmissions(const store::Omissions& omissions, std::vector<std::string>& warnings) {
  if (omissions.retractions > 0) {
    warnings.push_back(fmt::format(
        "ignored {} that no trusted key signed; trust the key, or add --accept-retractions",
        Count(omissions.retractions, "retraction")));
  }
  if (omissions.signatures > 0) {
    warnings.push_back(fmt::format(
        "ignored {}: the runs are stored with another host, campaign or labels than were signed",
        Count(omissions.signatures, "signature")));
  }
}

}  // namespace

Intake::Intake(const Invocation& invocation, const std::string& command)
    : invocation_(invocation),
      import_{command, ValidUtf8(Join(invocation.operands(), " "))},
      summary_{.dry_run = invocation.Has("dry-run")} {}

void Intake::BeginFile(const std::string& name) { summary_.files.push_back({name}); }

void Intake::Add(Batch batch) {
  constexpr size_t kMostBeforeOpening = 20'000;
  constexpr size_t kMostAtOnce = 2'000;
  held_records_ += WeightOf(batch);
  held_.emplace_back(summary_.files.size() - 1, std::move(batch));
  if (held_records_ > (writer_ ? kMostAtOnce : kMostBeforeOpening)) WriteHeld(std::launch::async);
}

void Intake::Skip(int64_t entries, const std::string& reason) {
  summary_.files.back().skipped += entries;
  summary_.skipped_by_reason[reason] += entries;
}

void Intake::Assume(Assumption assumption) {
  summary_.files.back().assumptions.push_back(std::move(assumption));
}

void Intake::Warn(const std::string& message) { summary_.files.back().warnings.push_back(message); }
void Intake::SkipFile(const std::string& name) { summary_.skipped_files.push_back(name); }
void Intake::WarnOfImport(const std::string& message) { summary_.warnings.push_back(message); }

void Intake::Advance(double fraction, const std::string& file) {
  progress_.Show(fraction, std::string_view(file).substr(file.rfind('/') + 1));
}

void Intake::WriteHeld(std::launch when) {
  if (!writer_) {
    const bool is_imagined =
        summary_.dry_run && !std::filesystem::exists(invocation_.DatabasePath());
    database_ = is_imagined ? store::Database::Temporary()
                            : invocation_.OpenDatabase(store::Access::kCreate);
    writer_.emplace(*database_, import_);
  }
  Counts named;
  for (const auto& [file, batch] : held_) named[file].name = summary_.files[file].name;
  AwaitWriting();
  being_written_.swap(held_);
  writing_ = std::async(when, [this, counts = std::move(named)]() mutable {
    for (const auto& [file, batch] : being_written_) WriteCounted(*writer_, batch, counts[file]);
    return counts;
  });
  held_.clear();  // Only now, so that the writer does not wait for these to be freed.
  held_records_ = 0;
}

void Intake::AwaitWriting() {
  if (!writing_.valid()) return;
  for (const auto& [file, counts] : writing_.get()) summary_.files[file].AddCounts(counts);
}

void Intake::Finish() {
  progress_.Show(1, "storing and ranking");
  WriteHeld(std::launch::deferred);  // Nothing is left to read meanwhile.
  AwaitWriting();
  if (!summary_.dry_run) writer_->Commit();
  WarnOfOmissions(writer_->omissions(), summary_.warnings);
  writer_.reset();
  summary_.import_id = import_.id;
  PrintIntakeSummary(summary_, invocation_.format());
}

}  // namespace kerneldb::query
