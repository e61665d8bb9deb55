#include "db/import/import.h"

#include <future>

#include "base/error.h"
#include "base/text.h"
#include "db/import/importer.h"
#include "db/store/records.h"
#include "db/store/results.h"
#include "db/store/writer.h"

namespace kerneldb {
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

// Counts records, and a kilobyte of source or samples as one.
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
  if (omissions.retracted > 0) {
    warnings.push_back(
        fmt::format("{} retracted; `kerneldb retract --undo` puts runs back as they were",
                    Count(omissions.retracted, "of the runs is stored already, and stays",
                          "of the runs are stored already, and stay")));
  }
  for (const auto& [title, stored] : omissions.titles) {
    warnings.push_back(fmt::format(
        "{} has the axes and tensors of {}, which is stored, so KernelIndex takes them for one "
        "operation; to keep them apart, import both definitions together",
        title, stored));
  }
  if (omissions.signatures > 0) {
    warnings.push_back(fmt::format(
        "ignored {}: the runs are stored with another host, campaign or labels than were signed",
        Count(omissions.signatures, "signature")));
  }
}

// Stores what is found, in one transaction, and accounts for every entry.
//
// The database is opened only when many batches are held or all are read, so a small import that
// fails neither creates nor locks it. From then on, one thread writes while this one reads.
class StoringSink : public ImportSink {
 public:
  StoringSink(const ImportRequest& request, const std::string& command,
              const ImportProgress& progress)
      : request_(request),
        progress_(progress),
        import_{command,
                ValidUtf8(Join(std::vector<std::string>(request.paths.begin(), request.paths.end()),
                               " "))},
        summary_{.dry_run = request.options.Has("dry-run")} {}

  // A failure must not leave an empty database, which the next command would take for a real one.
  ~StoringSink() override {
    if (!creates_database_ || !database_ || is_committed_) return;
    if (writing_.valid()) writing_.wait();
    writer_.reset();
    try {
      database_->RemoveIfEmpty();
    } catch (const Error&) {
      return;  // The failure that brought us here is the one to report.
    }
  }

  void BeginFile(const std::string& name) override {
    summary_.files.push_back({name});
    repeated_warnings_.clear();
  }
  void PostponeFile() override { summary_.files.pop_back(); }

  void Add(Batch batch) override {
    constexpr size_t kMostBeforeOpening = 20'000;
    constexpr size_t kMostAtOnce = 2'000;
    ApplyOptions(batch);
    held_weight_ += WeightOf(batch);
    held_.emplace_back(summary_.files.size() - 1, std::move(batch));
    if (held_weight_ > (writer_ ? kMostAtOnce : kMostBeforeOpening)) WriteHeld(std::launch::async);
  }

  void Attach(const std::string& run, Profile profile) override {
    if (attachment_) throw UsageError("a run has one profile; give --attach one file");
    attachment_.emplace(run, std::move(profile));
  }

  void Skip(int64_t entries, const std::string& reason) override {
    summary_.files.back().skipped += entries;
    summary_.skipped_by_reason[reason] += entries;
  }
  void Assume(Assumption assumption) override {
    summary_.files.back().assumptions.push_back(std::move(assumption));
  }
  void Warn(const std::string& message) override {
    summary_.files.back().warnings.push_back(message);
  }
  void WarnOnce(const std::string& predicate, std::string_view entry) override {
    std::vector<std::string>& warnings = summary_.files.back().warnings;
    auto& [index, sentence, others] = repeated_warnings_[predicate];
    if (sentence.empty()) {
      index = warnings.size();
      return Warn(sentence = fmt::format("{} {}", Shorten(entry, kLongestName), predicate));
    }
    warnings[index] = fmt::format("{}. The same goes for {}", sentence,
                                  Count(++others, "more entry", "more entries"));
  }
  void SkipFile(const std::string& name) override { summary_.skipped_files.push_back(name); }
  void WarnOfImport(const std::string& message) override { summary_.warnings.push_back(message); }

  void Advance(double fraction, const std::string& file) override {
    if (progress_) progress_(fraction, std::string_view(file).substr(file.rfind('/') + 1));
  }

  // Commits, unless it is a dry run.
  ImportSummary Finish() {
    Advance(1, "storing and ranking");
    WriteHeld(std::launch::deferred);  // Nothing is left to read meanwhile.
    AwaitWriting();
    if (attachment_) AttachProfile(attachment_->first, attachment_->second);
    if (!summary_.dry_run) writer_->Commit();
    is_committed_ = true;
    WarnOfOmissions(writer_->omissions(), summary_.warnings);
    summary_.import_id = import_.id;
    return std::move(summary_);
  }

 private:
  // In both of these, the number is a file's index in summary_.files.
  using Held = std::vector<std::pair<size_t, Batch>>;
  using Counts = std::map<size_t, FileAccount>;

  struct RepeatedWarning {
    size_t index = 0;  // Among the file's warnings.
    std::string sentence;
    int64_t others = 0;
  };

  void AttachProfile(const std::string& name, const Profile& profile) {
    const Digest run = store::FindRun(*database_, name).digest();
    summary_.attached_to = run.Short();
    if (writer_->Attach(run, profile)) WarnOfImport("this replaces the profile that the run had");
  }

  void ApplyOptions(Batch& batch) const {
    const Options& options = request_.options;
    const std::optional<std::string> campaign = options.Text("campaign");
    const std::map<std::string, std::string> labels = options.Pairs("label");
    const bool trial = options.Has("trial");
    batch.doubt_retractions = !options.Has("accept-retractions");
    if (!campaign && labels.empty() && !trial) return;
    batch.corrects_notes = true;
    ChangeNotes(batch, summary_.files.back().name, [&](Run& run) {
      if (campaign) run.provenance.campaign = campaign;
      for (const auto& [name, value] : labels) run.provenance.labels[name] = value;
      run.trial |= trial;
    });
  }

  store::Database OpenDatabase() const {
    if (!summary_.dry_run) return {request_.database, store::Access::kCreate};
    if (!exists(request_.database)) return store::Database::Temporary();
    return {request_.database, store::Access::kCreate, store::Upgrade::kInTemporaryCopy};
  }

  void WriteHeld(std::launch when) {
    if (!writer_) creates_database_ = !summary_.dry_run && !exists(request_.database);
    if (!writer_) writer_.emplace(database_.emplace(OpenDatabase()), import_);
    Counts named;
    for (const auto& [file, batch] : held_) named[file].name = summary_.files[file].name;
    AwaitWriting();
    being_written_.swap(held_);
    writing_ = std::async(when, [this, counts = std::move(named)]() mutable {
      for (const auto& [file, batch] : being_written_) WriteCounted(*writer_, batch, counts[file]);
      return counts;
    });
    held_.clear();  // Only now, so that the writer does not wait for these to be freed.
    held_weight_ = 0;
  }

  void AwaitWriting() {
    if (!writing_.valid()) return;
    for (const auto& [file, counts] : writing_.get()) summary_.files[file].AddCounts(counts);
  }

  const ImportRequest& request_;
  const ImportProgress& progress_;
  store::Import import_;
  ImportSummary summary_;
  std::map<std::string, RepeatedWarning> repeated_warnings_;  // Of the file that was last begun.
  std::optional<std::pair<std::string, Profile>> attachment_;
  bool creates_database_ = false;
  bool is_committed_ = false;
  std::optional<store::Database> database_;
  std::optional<store::Writer> writer_;
  Held held_;
  Held being_written_;
  size_t held_weight_ = 0;
  std::future<Counts> writing_;  // It comes last, so that it ends before what it uses.
};

void MergeOne(const ImportRequest& request, size_t index, ImportSink& sink) {
  const Path& path = request.paths[index];
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) {
    throw Error("{}: no such file; merge takes kerneldb's database files", path.string());
  }
  sink.BeginFile(path);
  if (equivalent(path, request.database, ignored)) {
    return sink.Warn("passed over, since it is the database that is merged into");
  }
  const store::Database source(path, store::Access::kForeign);
  int64_t postdated = 0;
  store::ForEachBatch(source, [&](Batch batch, double fraction) {
    for (const Run& run : batch.runs) postdated += IsInFuture(run.spec.observed_at) ? 1 : 0;
    sink.Add(std::move(batch));
    sink.Advance((index + fraction) / request.paths.size(), path);
  });
  if (postdated == 0) return;
  sink.Warn(Count(postdated, "run is", "runs are") +
            " dated in the future, and will displace later ones; check that machine's clock");
}

}  // namespace

ImportSummary ImportFiles(const ImportRequest& request, const ImportProgress& progress) {
  StoringSink sink(request, "import", progress);
  ReadFiles(request, sink);
  return sink.Finish();
}

ImportSummary MergeDatabases(const ImportRequest& request, const ImportProgress& progress) {
  for (const std::string& flag : request.options.Given()) {
    if (flag != "dry-run" && flag != "accept-retractions") throw UsageError("no flag --{}", flag);
  }
  StoringSink sink(request, store::kMergeCommand, progress);
  for (size_t i = 0; i < request.paths.size(); ++i) MergeOne(request, i, sink);
  return sink.Finish();
}

}  // namespace kerneldb
