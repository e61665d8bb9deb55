#include "db/import/kernelbench/baseline.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/import/json_file.h"
#include "db/import/kernelbench/assumptions.h"
#include "db/import/kernelbench/catalog.h"
#include "db/import/kernelbench/harness.h"
#include "db/import/kernelbench/mode.h"
#include "db/import/kernelbench/reference.h"
#include "db/import/kernelbench/sizes.h"
#include "db/model/error.h"
#include "db/model/facts.h"
#include "db/model/text.h"

namespace kerneldb::kernelbench {
namespace {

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
  Mode mode;
  Time observed_at;
  std::string dtype;
};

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
  const Json* error = Member(value, "error");
  if (value.is_null() || (error != nullptr && !error->is_null())) {
    entry.status = Status::kRuntimeError;
    entry.message = TextMember(value, "error").value_or("the source has no timing for it");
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
      if (!IsProblemEntry(file, value) && !Lower(file).ends_with(".py")) {
        sink.Skip(1, "not a problem's timing");
        continue;
      }
      const BaselineEntry& entry = entries.emplace_back(ReadEntry(level, file, value));
      if (entry.status == Status::kIncompleteEvidence) {
        sink.Warn(fmt::format("{}/{}: {}, so it is kept as incomplete_evidence", level, file,
                              *entry.message));
      }
    }
  }
  return entries;
}

const PublishedFile* RecognisePublished(const Json& document) {
  try {
    return FindPublished(Digest::Of(CanonicalJson(document)));
  } catch (const Error&) {
    return nullptr;  // It holds a NaN, and so has no canonical form.
  }
}

Mode ChooseMode(const ImportFile& file) {
  if (file.options.mode) return ModeNamed(*file.options.mode);
  const std::optional<Mode> named = ModeOfFile(file.path.filename().string());
  Mode mode = named.value_or(ModeNamed("torch"));
  file.sink.Assume(
      {"mode", mode.name, named ? "from the file's name" : "which is eager", "--mode"});
  return mode;
}

Circumstances FindCircumstances(const Json& document, const ImportFile& file) {
  const ImportOptions& options = file.options;
  const std::string dtype = PrecisionOf(file);
  const PublishedFile* published = RecognisePublished(document);
  if (published == nullptr) return {file.Host(), ChooseMode(file), file.ObservedAt(), dtype};

  Circumstances known{options.host.value_or(published->host),
                      ModeNamed(options.mode.value_or(published->mode)),
                      options.observed_at.value_or(published->observed_at), dtype};
  const std::string origin = "since it is a published file";
  if (!options.host) file.sink.Assume({"host", known.host, origin, "--host"});
  if (!options.mode) file.sink.Assume({"mode", known.mode.name, origin, "--mode"});
  if (!options.observed_at) {
    file.sink.Assume({"date", FormatDate(known.observed_at), origin, "--observed-at"});
  }
  return known;
}

// Adds the entry's run and its records to a batch that has its environment.
void AddRun(const BaselineEntry& entry, const Problem& problem, const Record& environment,
            const Circumstances& circumstances, const ImportFile& file, Batch& batch) {
  const auto& [host, mode, observed_at, dtype] = circumstances;
  const auto& [operation, workload, implementation] = ReferenceRecordsOf(problem, dtype, mode);
  if (file.IsNew(operation)) batch.operations.push_back(operation);
  if (file.IsNew(workload)) batch.workloads.push_back(workload);
  if (file.IsNew(implementation.record)) batch.implementations.push_back(implementation);

  // The catalog's spelling, unless the file has the module under another name.
  const std::string& name = Lower(problem.file) == Lower(entry.file) ? problem.file : entry.file;
  Run& run = batch.runs.emplace_back();
  run.spec = {.implementation = implementation.record.digest,
              .workload = workload.digest,
              .protocol = TimingProtocol().digest,
              .environment = environment.digest,
              .status = entry.status,
              .source_native =
                  SourceNative{"kernelbench", Shorten(host + '/' + mode.file_name, kLongestName),
                               fmt::format("{}/{}/{}/{}", host, mode.name, entry.level, name)},
              .observed_at = observed_at};
  entry.stats.AddTo(run.spec);
  run.known_digest = RunDigest(run.spec);
  run.provenance = {BaselineSource(), host, file.options.campaign, file.options.labels};
  run.message = entry.message;
  run.trial = file.options.trial;
  if (const auto host_title = PublishedHostTitle(host)) {
    const std::string title =
        fmt::format("{} · {} · {}", problem.Title(), mode.entrant, *host_title);
    run.metadata = fmt::format(R"({{"name":"{}","title":{}}})",
                               Slug(NameOf(environment) + '-' + NameOf(implementation.record)),
                               CanonicalString(Shorten(title, kLongestName)));
  }
}

}  // namespace

bool IsBaseline(const Json& document) {
  return document.is_object() &&
         std::ranges::any_of(document.get_ref<const Json::object_t&>(), [](const auto& member) {
           return IsLevel(member.first, member.second);
         });
}

void ImportBaseline(const Json& document, const ImportFile& file) {
  const Circumstances circumstances = FindCircumstances(document, file);
  std::vector<BaselineEntry> entries = ReadEntries(document, file.sink);
  FillInGpus(entries, file);

  std::vector<TimedProblem> problems;
  problems.reserve(entries.size());
  for (const BaselineEntry& entry : entries) {
    problems.push_back({{entry.level, entry.file},
                        entry.status == Status::kPassed ? entry.stats.mean : std::nullopt});
  }
  IdentifyProblems(problems, file);

  Batch batch{.undated = true};
  if (file.IsNew(TimingProtocol())) batch.protocols = {TimingProtocol()};
  batch.runs.reserve(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    const Record& environment = HostEnvironment(circumstances.host, entries[i].gpu);
    if (file.IsNew(environment)) batch.environments.push_back(environment);
    AddRun(entries[i], problems[i].problem, environment, circumstances, file, batch);
  }
  file.sink.Add(std::move(batch));
}

}  // namespace kerneldb::kernelbench
