// KernelBench's baseline_time_*.json, in milliseconds:
//   {level: {problem file: {mean, std, min, max, num_trials, hardware}}}

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/containers.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "db/import/failures.h"
#include "db/import/formats.h"
#include "db/import/kernelbench.h"
#include "db/kernelbench/catalog.h"
#include "db/kernelbench/problem.h"
#include "db/model/canonical_json.h"
#include "db/model/facts.h"

namespace kerneldb {

namespace {

// The records that every timing of a problem's own module shares.
struct ReferenceRecords {
  Record operation;
  Record workload;
  Implementation implementation;
};

// They last until the next call. Building them costs more than storing a run does, so they are
// remembered from file to file.
const ReferenceRecords& ReferenceRecordsOf(const kernelbench::ProblemFile& problem,
                                           const std::string& dtype, const kernelbench::Mode& mode,
                                           ImportState& state) {
  auto& known = state.Get<Memo<std::string, ReferenceRecords, 10'000>>();
  std::string key = problem.module ? problem.module->digest.Hex() : "";
  for (const std::string* part : {&dtype, &problem.level, &problem.file}) AppendString(key, *part);
  return known.Get(key + mode.name, [&]() -> ReferenceRecords {
    const Record operation = OperationRecord(problem);
    return {operation, WorkloadRecord(problem, operation, dtype),
            kernelbench::ReferenceImplementation(problem, operation, mode)};
  });
}

struct BaselineEntry {
  std::string level;
  std::string file;
  std::string gpu;  // Empty if it names none.
  Status status = Status::kPassed;
  std::optional<std::string> message;
  TimingStats stats;
};

// What the file itself does not say.
struct Circumstances {
  std::string host;
  kernelbench::Mode mode;
  Time observed_at;
  std::string dtype;
};

// Forks write "level_1" or "1" for "level1", and "19_ReLU" or "19" for "19_ReLU.py".
const kernelbench::PinnedProblem* FindByForksKeys(const std::string& level,
                                                  const std::string& key) {
  const std::string folded = Fold(level);
  const std::string usual = folded.starts_with("level") ? folded : "level" + folded;
  if (ParseInteger(key)) return kernelbench::FindPinned(usual + '/' + key);
  return kernelbench::FindPinned(usual, Lower(key).ends_with(".py") ? key : key + ".py");
}

bool IsProblemEntry(const std::string& key, const Json& value) {
  const bool is_module = Lower(key).ends_with(".py");
  return (is_module && (value.is_null() || value.is_object())) ||
         (Member(value, "mean") != nullptr && Member(value, "num_trials") != nullptr);
}

bool IsLevel(const std::string& name, const Json& level) {
  if (!level.is_object() || Lower(name) == "meta") return false;
  // Evaluation results, too, have such figures two deep.
  return std::ranges::any_of(level.get_ref<const Json::object_t&>(), [](const auto& member) {
    return Lower(member.first) != "runtime_stats" && IsProblemEntry(member.first, member.second);
  });
}

BaselineEntry ReadEntry(const std::string& level, const std::string& file, const Json& value) {
  constexpr size_t kLongestKey = 120;  // Both are part of an external id, of at most 500.
  BaselineEntry entry{Shorten(Lower(Trim(level)), kLongestKey), Shorten(Trim(file), kLongestKey),
                      std::string(Trim(TextMember(value, "hardware").value_or("")))};
  if (kernelbench::FindPinned(entry.level, entry.file) == nullptr) {
    if (const kernelbench::PinnedProblem* pinned = FindByForksKeys(entry.level, entry.file)) {
      std::tie(entry.level, entry.file) = std::tie(pinned->problem.level, pinned->problem.file);
    }
  }
  const Json* error = Member(value, "error");
  if (value.is_null() || (error != nullptr && !error->is_null())) {
    entry.message = TextMember(value, "error").value_or("the source has no timing for it");
    entry.status = StatusOfError(*entry.message);
    return entry;
  }
  entry.stats = TimingStats::Read(value);
  entry.message = entry.stats.Fault();
  if (entry.message) entry.status = Status::kIncompleteEvidence;
  return entry;
}

std::vector<BaselineEntry> ReadEntries(const Json& document, ImportSink& sink) {
  std::vector<BaselineEntry> entries;
  for (const auto& [level, problems] : document.items()) {
    if (!IsLevel(level, problems)) continue;
    for (const auto& [file, value] : problems.items()) {
      const bool is_numbered = ParseInteger(Split(file, '_').front()).has_value();
      if (!IsProblemEntry(file, value) && !Lower(file).ends_with(".py") && !is_numbered) {
        sink.Skip(1, "not a problem's timing");
        continue;
      }
      const std::string name = fmt::format("{}/{}", level, file);
      if (SkipIfMachineFailed(TextMember(value, "error").value_or(""), name, sink)) continue;
      const BaselineEntry& entry = entries.emplace_back(ReadEntry(level, file, value));
      if (entry.status == Status::kIncompleteEvidence) {
        sink.Warn(fmt::format("{}/{}: {}, so it is kept as incomplete_evidence", level, file,
                              *entry.message));
      }
    }
  }
  return entries;
}

const kernelbench::PublishedFile* RecognisePublished(const Json& document) {
  try {
    return kernelbench::FindPublished(Digest::Of(CanonicalJson(document)));
  } catch (const Error&) {
    return nullptr;  // It holds a NaN, and so has no canonical form.
  }
}

kernelbench::Mode ChooseMode(const ImportFile& file) {
  if (file.options.Has("mode")) return kernelbench::ModeNamed(*file.options.Text("mode"));
  const std::optional<kernelbench::Mode> named =
      kernelbench::ModeOfFile(file.path.filename().string());
  kernelbench::Mode mode = named.value_or(kernelbench::ModeNamed("torch"));
  file.sink.Assume(
      {"mode", mode.name, named ? "from the file's name" : "which is eager", "--mode"});
  return mode;
}

Circumstances FindCircumstances(const Json& document, const ImportFile& file) {
  const Options& options = file.options;
  const std::string dtype = PrecisionOf(file);
  const kernelbench::PublishedFile* published = RecognisePublished(document);
  if (published == nullptr) return {file.Host(), ChooseMode(file), file.ObservedAt(), dtype};

  Circumstances known{options.Text("host").value_or(published->host),
                      kernelbench::ModeNamed(options.Text("mode").value_or(published->mode)),
                      options.Date("observed-at").value_or(published->observed_at), dtype};
  const std::string origin = "since it is a published file";
  if (!options.Has("host")) file.sink.Assume({"host", known.host, origin, "--host"});
  if (!options.Has("mode")) file.sink.Assume({"mode", known.mode.name, origin, "--mode"});
  if (!options.Has("observed-at")) {
    file.sink.Assume({"date", FormatDate(known.observed_at), origin, "--observed-at"});
  }
  return known;
}

// Adds the entry's run and its records to a batch that has its environment.
void AddRun(const BaselineEntry& entry, const kernelbench::ProblemFile& problem,
            const Record& environment, const Circumstances& circumstances, const ImportFile& file,
            Batch& batch) {
  const auto& [host, mode, observed_at, dtype] = circumstances;
  const auto& [operation, workload, implementation] =
      ReferenceRecordsOf(problem, dtype, mode, file.state);
  if (file.IsNew(operation)) batch.operations.push_back(operation);
  if (file.IsNew(workload)) batch.workloads.push_back(workload);
  if (file.IsNew(implementation.record)) batch.implementations.push_back(implementation);

  // The catalog's spelling, unless the file has the module under another name.
  const std::string& name = Lower(problem.file) == Lower(entry.file) ? problem.file : entry.file;
  Run& run = batch.runs.emplace_back();
  run.spec = {.implementation = implementation.record.digest,
              .workload = workload.digest,
              .protocol = kernelbench::TimingProtocol().digest,
              .environment = environment.digest,
              .status = entry.status,
              .source_native =
                  SourceNative{"kernelbench", Shorten(host + '/' + mode.file_name, kLongestName),
                               fmt::format("{}/{}/{}/{}", host, mode.name, entry.level, name)},
              .observed_at = observed_at};
  entry.stats.AddTo(run.spec);
  run.known_digest = RunDigest(run.spec);
  run.provenance = {kernelbench::BaselineSource(), host};
  run.message = entry.message;
  if (const auto host_title = PublishedHostTitle(host)) {
    const std::string title =
        fmt::format("{} · {} · {}", problem.Title(), mode.entrant, *host_title);
    run.metadata =
        CanonicalSpec(Metadata{Slug(NameOf(environment) + '-' + NameOf(implementation.record)),
                               Shorten(title, kLongestName)});
  }
}

}  // namespace

bool IsBaseline(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  return document.is_object() &&
         std::ranges::any_of(document.get_ref<const Json::object_t&>(), [](const auto& member) {
           return IsLevel(member.first, member.second);
         });
}

void ImportBaseline(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  const Circumstances circumstances = FindCircumstances(document, file);
  std::vector<BaselineEntry> entries = ReadEntries(document, file.sink);
  FillInGpus(entries, file);

  std::vector<TimedProblem> problems;
  problems.reserve(entries.size());
  for (const BaselineEntry& entry : entries) {
    problems.push_back({{entry.level, entry.file},
                        entry.status == Status::kPassed ? entry.stats.mean : std::nullopt});
  }
  IdentifyProblems(problems, circumstances.dtype, file);

  Batch batch{.undated = true, .corrects_notes = true};
  if (file.IsNew(kernelbench::TimingProtocol())) batch.protocols = {kernelbench::TimingProtocol()};
  batch.runs.reserve(entries.size());
  std::set<std::pair<Digest, Digest>> series;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Record& environment = HostEnvironment(circumstances.host, entries[i].gpu, file.state);
    if (file.IsNew(environment)) batch.environments.push_back(environment);
    AddRun(entries[i], problems[i].problem, environment, circumstances, file, batch);
    if (series.emplace(batch.runs.back().spec.workload, environment.digest).second) continue;
    file.sink.WarnOnce("is the same problem as another entry, so only one of the two stands",
                       entries[i].level + '/' + entries[i].file);
  }
  file.sink.Add(std::move(batch));
}

}  // namespace kerneldb
