// The traces of FlashInfer-Bench and SOL-ExecBench: JSON Lines of
//   {definition, solution, workload: {axes, inputs, uuid}, evaluation: {status, performance, ...}}
// A line names its definition and its solution, which are files of their own, and often absent.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/containers.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "db/import/cases.h"
#include "db/import/failures.h"
#include "db/import/formats.h"
#include "db/import/trace_records.h"

namespace kerneldb {
namespace {

// A definition's or a solution's file. It is read only if a trace names it.
struct TracePart {
  std::string file;
  std::string text;
  std::optional<std::string> rival;  // Another file that has its name, and other content.
  bool is_used = false;

  TracePart& Use(const std::string& name) {
    if (rival) throw Error("both {} and {} are {}; keep one of them", file, *rival, name);
    is_used = true;
    return *this;
  }
};

struct TraceParts {
  std::map<std::string, TracePart> definitions;
  std::map<std::pair<std::string, std::string>, TracePart> solutions;  // By definition, and name.
};

struct TracedDefinition {
  trace::Definition definition;
  Record operation;
};

// What the lines of all files share.
struct TraceRecords {
  std::optional<std::map<std::string, TracedDefinition>> definitions;  // Those that can be read.
  std::map<std::string, std::string> faults;                           // Of the others.
  std::map<std::tuple<Digest, std::string, bool>, Digest> implementations;
  std::map<Digest, std::string> entrants;  // Of the published ones.
  std::set<const TracePart*> stored;
  Memo<std::string, Record> workloads, environments;
};

// Of definitions that differ only in their code, the first by name has KernelIndex's digest.
void ReadDefinitions(const TraceParts& parts, TraceRecords& records) {
  std::set<Digest> taken;
  records.definitions.emplace();
  for (const auto& [name, part] : parts.definitions) {
    try {
      const trace::Definition definition = trace::ParseDefinition(part.text, part.file);
      Record operation = TracedOperation(definition, std::nullopt);
      if (!taken.insert(operation.digest).second) {
        operation = TracedOperation(definition, Digest::Of(part.text));
      }
      records.definitions->try_emplace(name, definition, operation);
    } catch (const Error& error) {
      records.faults[name] = error.what();
    }
  }
}

Status TracedStatus(const Json& evaluation) {
  const std::string name = Lower(TextMember(evaluation, "status").value_or(""));
  if (name == "reward_hack") return Status::kSuspectedRewardHack;
  if (const std::optional<Status> status = ParseStatus(name)) return *status;
  throw Error("its status is {}, and none such as PASSED or RUNTIME_ERROR",
              Shorten(CompactJson(MemberOrNull(evaluation, "status")), 40));
}

std::optional<double> FiniteMember(const Json& object, std::string_view key) {
  const std::optional<double> number = NumberMember(object, key);
  return number >= 0 && std::isfinite(*number) ? number : std::nullopt;
}

// The end of a traceback or of a compiler's output says most.
std::string GistOfLog(std::string_view log) {
  constexpr size_t kLongestBytes = 1000;
  log = Trim(log);
  return log.size() <= kLongestBytes ? std::string(log)
                                     : "…" + ValidUtf8(log.substr(log.size() - kLongestBytes));
}

class TraceReader {
 public:
  explicit TraceReader(const ImportFile& file)
      : file_(file),
        parts_(file.state.Get<TraceParts>()),
        records_(file.state.Get<TraceRecords>()) {
    if (!records_.definitions) ReadDefinitions(parts_, records_);
  }

  void Take(const Json& line, const std::string& place) {
    constexpr size_t kRunsAtOnce = 500;
    const Json& evaluation = MemberOrNull(line, "evaluation");
    const std::string log = TextMember(evaluation, "log").value_or("");
    if (!line.is_object() ||
        (Member(line, "workload") == nullptr && Member(line, "axes") == nullptr)) {
      throw Error("{}: {}: it has no workload, and so is no trace", file_.Name(), place);
    }
    if (evaluation.is_null()) return file_.sink.Skip(1, "workloads that have no result");
    if (log.starts_with("Solution skipped after")) {
      return file_.sink.Skip(1, "not tried by the harness, after the solution's earlier failures");
    }
    const std::string status = Lower(TextMember(evaluation, "status").value_or(""));
    const bool may_be_machines = status.ends_with("_error") || status == "timeout";
    if (may_be_machines && SkipIfMachineFailed(log, place, file_.sink)) return;
    const std::string timestamp = TextMember(evaluation, "timestamp").value_or("");
    const std::optional<Time> date =
        file_.StatedDate(ParseTime(timestamp), timestamp, place + "'s timestamp");
    try {
      AddRun(line, file_.options.Has("observed-at") ? file_.ObservedAt() : date.value(), place);
    } catch (const Error& error) {
      throw Error("{}: {}: {}", file_.Name(), place, error.what());
    }
    if (batch_.runs.size() == kRunsAtOnce) Flush();
  }

  void Flush() {
    batch_.corrects_notes = batch_.doubts_operations = true;
    file_.sink.Add(std::exchange(batch_, {}));
  }

 private:
  static std::string NameIn(const Json& line, const char* key) {
    const std::string name = TextMember(line, key).value_or("");
    if (name.empty()) throw Error("it names no {}", key);
    return name;
  }

  Digest Add(const Record& record) {
    if (file_.IsNew(record)) batch_.RecordsOf(record.kind).push_back(record);
    return record.digest;
  }

  std::string Store(const TracePart& part) {
    if (records_.stored.insert(&part).second) batch_.artifacts.push_back(part.text);
    return digests_.Get(&part, [&] { return Digest::Of(part.text).Text(); });
  }

  const TracedDefinition* FindDefinition(const std::string& name, const std::string& place) {
    if (parts_.definitions.contains(name)) parts_.definitions.at(name).Use(name);
    if (records_.definitions->contains(name)) return &records_.definitions->at(name);
    file_.sink.WarnOnce(
        records_.faults.contains(name)
            ? fmt::format("is kept with unknown tensors, since its definition cannot be read: {}",
                          records_.faults[name])
            : fmt::format("is kept with unknown tensors, since its definition, {}, is not in this "
                          "import; give that file too, or the data set's whole folder",
                          Shorten(name, kLongestName)),
        place);
    return nullptr;
  }

  static Record OperationWithout(const std::string& name, const Json& workload) {
    NamedWorkload subject{name};
    for (const auto& [axis, value] : MemberOrNull(workload, "axes").items()) {
      subject.AddAxis(axis, "0");
    }
    return UnknownOperation(subject);
  }

  // A solution of one's own is recorded whole, as the runner records it, and has no licence.
  Implementation MakeImplementation(const std::string& name, const TracePart* part,
                                    const TracedDefinition* defined, const Record& operation,
                                    bool is_published) {
    const Json solution = part != nullptr ? ParseJson(part->text, part->file) : Json();
    if (is_published) {
      const std::string revision = *file_.options.Text("revision");
      Implementation published =
          PublishedSolution(solution, revision, defined->definition, operation, {});
      const std::string& first =
          records_.entrants.try_emplace(published.record.digest, name).first->second;
      if (first == name) return published;
      file_.sink.Warn(
          fmt::format("KernelIndex takes {} for {}, whose entry point has the same file; here it "
                      "has a digest of its own",
                      name, first));
      return PublishedSolution(solution, revision, defined->definition, operation, part->text);
    }
    const Json& spec = MemberOrNull(solution, "spec");
    const Json& languages = MemberOrNull(spec, "languages");
    const bool has_list = languages.is_array() && !languages.empty() && languages[0].is_string();
    const std::string author(Trim(TextMember(solution, "author").value_or("")));
    ImportedEntrant entrant{
        ShortenApart(name, kLongestName),
        file_.options.Text("project").value_or(author.empty() ? "unknown"
                                                              : Shorten(author, kLongestName)),
        Identifier(has_list ? languages[0].get<std::string>()
                            : TextMember(spec, "language").value_or("unknown"))};
    if (part != nullptr) entrant.source = {"solution.json", part->text};
    return ImplementationOf(entrant, operation);
  }

  Digest AddImplementation(const std::string& name, const TracePart* part,
                           const TracedDefinition* defined, const Record& operation, bool is_sol) {
    const bool is_published =
        file_.options.Has("revision") && !is_sol && part != nullptr && defined != nullptr;
    if (file_.options.Has("revision") && !is_published) {
      file_.sink.WarnOnce(
          "does not get KernelIndex's digest, which needs a trace of FlashInfer with its "
          "definition and solution",
          name);
    }
    const auto [known, is_new] =
        records_.implementations.try_emplace({operation.digest, name, is_published});
    if (is_new) {
      batch_.implementations.push_back(
          MakeImplementation(name, part, defined, operation, is_published));
      known->second = batch_.implementations.back().record.digest;
    }
    return known->second;
  }

  void AddRun(const Json& line, Time date, const std::string& place) {
    const Json &workload = MemberOrNull(line, "workload"),
               &evaluation = MemberOrNull(line, "evaluation");
    const Json& environment = MemberOrNull(evaluation, "environment");
    if (!MemberOrNull(workload, "axes").is_object()) throw Error("its workload has no axes");
    const std::string name = NameIn(line, "definition"), entrant = NameIn(line, "solution");
    const bool is_sol = Member(workload, "tolerance") != nullptr ||
                        Member(MemberOrNull(evaluation, "correctness"), "has_nan") != nullptr;
    const TraceHarness& harness = is_sol ? SolHarness() : FlashInferHarness();
    const TracedDefinition* defined = FindDefinition(name, place);
    const auto found = parts_.solutions.find({name, entrant});
    const TracePart* solution =
        found != parts_.solutions.end() ? &found->second.Use(entrant) : nullptr;
    const Record operation =
        defined != nullptr ? defined->operation : OperationWithout(name, workload);
    const std::optional<std::string> host = file_.options.Text("host");
    // SOL-ExecBench's workloads are bare in their own files, and that gives them its defaults.
    const std::string workload_text = CompactJson(is_sol ? workload : Json{{"workload", workload}});

    Add(operation);
    Run& run = batch_.runs.emplace_back();
    run.spec = {
        .implementation = AddImplementation(entrant, solution, defined, operation, is_sol),
        .workload = Add(records_.workloads.Get(
            name + workload_text,
            [&] {
              return TracedWorkload(workload, defined != nullptr ? &defined->definition : nullptr,
                                    operation, file_.options.Has("revision"));
            })),
        .protocol = Add(harness.protocol),
        .environment = Add(records_.environments.Get(
            CompactJson(environment), [&] { return TracedEnvironment(environment, host); })),
        .source_native = SourceNative{harness.source.slug, Shorten(name, kLongestName)},
        .observed_at = date};
    run.provenance = {harness.source, host};
    SetOutcome(evaluation, place, run);
    std::map<std::string, std::string>& labels = run.provenance.labels;
    if (const auto uuid = TextMember(workload, "uuid")) labels["workload_uuid"] = *uuid;
    if (const auto card = TextMember(environment, "hardware_id")) labels["hardware_id"] = *card;
    if (defined != nullptr) labels[trace::kDefinitionLabel] = Store(parts_.definitions.at(name));
    if (solution != nullptr) labels[trace::kSolutionLabel] = Store(*solution);
    if (defined != nullptr && solution != nullptr) {
      labels[trace::kWorkloadLabel] = batch_.Keep(workload_text).digest.Text();
    }
    if (series_.emplace(run.spec.workload, run.spec.environment, entrant).second) return;
    file_.sink.WarnOnce(
        "has the solution and sizes of an earlier line; all are kept, and the newest stands",
        place);
  }

  // The reference is naive and unsteady, so its time and the speed-up are kept, but never ranked.
  void SetOutcome(const Json& evaluation, const std::string& place, Run& run) {
    RunSpec& spec = run.spec;
    spec.status = TracedStatus(evaluation);
    if (const Json& errors = MemberOrNull(evaluation, "correctness"); errors.is_object()) {
      spec.correctness = {kTraceComparator, FiniteMember(errors, "max_absolute_error"),
                          FiniteMember(errors, "max_relative_error")};
    }
    if (const std::string log = TextMember(evaluation, "log").value_or(""); !log.empty()) {
      const Digest digest = batch_.Keep(log).digest;
      spec.evidence = {ArtifactReference{"kernelindex:artifact/" + digest.Text(), digest}};
      if (spec.status != Status::kPassed && !Trim(log).empty()) run.message = GistOfLog(log);
    }
    const Json& performance = MemberOrNull(evaluation, "performance");
    for (const char* key : {"latency_ms", "reference_latency_ms", "speedup_factor"}) {
      if (!FiniteMember(performance, key)) continue;
      if (!spec.source_native->metrics) spec.source_native->metrics.emplace();
      (*spec.source_native->metrics)[key] = *FiniteMember(performance, key);
    }
    if (const auto mean = WholeTime(NumberMember(performance, "latency_ms").value_or(0) * 1e6)) {
      spec.timing = {.primary_statistic = "mean", .mean = mean};
    } else if (spec.status == Status::kPassed) {
      spec.status = Status::kIncompleteEvidence;
      run.message = "it has no time above 0";
      file_.sink.WarnOnce("has no time above 0, so it is kept as incomplete_evidence", place);
    }
  }

  const ImportFile& file_;
  TraceParts& parts_;
  TraceRecords& records_;
  Batch batch_;
  Memo<const TracePart*, std::string> digests_;
  std::set<std::tuple<Digest, Digest, std::string>> series_;
};

bool HasKeysOfTrace(const std::vector<std::string>& keys) {
  const auto has = [&](const char* key) { return std::ranges::count(keys, key, Lower) > 0; };
  return has("definition") ? has("workload") || has("evaluation")
                           : (has("workload") && has("evaluation")) ||
                                 (has("axes") && has("inputs") && has("uuid"));
}

// A tool such as jq spreads a trace over many lines, or puts them all in a list.
bool IsTraceDocument(const ImportFile& file) {
  const std::string& head = file.content.head();
  if (ExtensionOf(file.path).ends_with("ml") ||
      (!head.starts_with('[') && Trim(file.content.FirstLine()) != "{")) {
    return false;
  }
  if (head.find("\"workload\"") == head.npos) return false;
  const Json& document = file.content.AsJson();
  const Json& first = document.is_array() && !document.empty() ? document.front() : document;
  return Member(first, "definition") != nullptr && Member(first, "workload") != nullptr;
}

bool IsSolution(const Json& document) {
  return TextMember(document, "definition") && Member(document, "sources") != nullptr;
}

}  // namespace

bool IsTraces(const ImportFile& file) {
  const std::string_view line = file.content.FirstLine();
  const std::string start = line.starts_with("{") ? Lower(line) : "";
  const bool may_be = start.find("\"definition\"") != start.npos ||
                      start.find("\"uuid\"") != start.npos ||
                      start.find("\"evaluation\"") != start.npos;
  return (may_be && HasKeysOfTrace(LeadingKeys(line))) || IsTraceDocument(file);
}

void ImportTraces(const ImportFile& file) {
  TraceReader reader(file);
  if (IsTraceDocument(file)) {
    const Json& document = file.content.AsJson();
    if (!document.is_array()) reader.Take(document, "the trace");
    for (size_t i = 0; document.is_array() && i < document.size(); ++i) {
      reader.Take(document[i], fmt::format("trace {}", i + 1));
    }
    return reader.Flush();
  }
  TextStream& input = file.content.text();
  while (const std::optional<std::string_view> text = input.NextLine()) {
    if (Trim(*text).empty()) continue;
    const std::string place = fmt::format("line {}", input.line_number());
    reader.Take(ParseJsonLine(*text, file.Name() + ": " + place, /*takes_nan=*/true), place);
  }
  reader.Flush();
}

bool IsDefinitionOrSolution(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  return TextMember(document, "name") && !file.content.json_text().empty() &&
         (IsSolution(document) ||
          (Member(document, "axes") != nullptr && Member(document, "outputs") != nullptr));
}

void KeepDefinitionOrSolution(const ImportFile& file) {
  file.sink.PostponeFile();  // It has no runs, and so no row in the summary.
  const Json& document = file.content.AsJson();
  const std::string name = TextMember(document, "name").value();
  auto& [definitions, solutions] = file.state.Get<TraceParts>();
  TracePart& part = IsSolution(document)
                        ? solutions[{TextMember(document, "definition").value(), name}]
                        : definitions[name];
  if (part.file.empty()) {
    part = {file.Name(), file.content.json_text()};
  } else if (ParseJson(part.text, part.file) != document) {
    part.rival = file.Name();
  }
}

void WarnOfUntraced(const Options& /*options*/, ImportSink& sink, ImportState& state) {
  const auto is_unused = [](const auto& named) { return !named.second.is_used; };
  const int64_t definitions = std::ranges::count_if(state.Get<TraceParts>().definitions, is_unused);
  const int64_t solutions = std::ranges::count_if(state.Get<TraceParts>().solutions, is_unused);
  if (definitions + solutions == 0) return;
  sink.WarnOfImport(
      fmt::format("no result in this import names {} of its definitions and {} of its solutions, "
                  "so they are not stored",
                  definitions, solutions));
}

}  // namespace kerneldb
