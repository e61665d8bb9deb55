#include "db/import/cases.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "base/statistics.h"
#include "base/text.h"
#include "db/import/collisions.h"
#include "db/model/canonical_json.h"

namespace kerneldb {
namespace {

constexpr size_t kLongestFlag = 100;

std::array<int64_t, 2> WholeInterval(double low, double high) {
  return {static_cast<int64_t>(std::max(low, 0.0)), static_cast<int64_t>(std::ceil(high))};
}

Record WorkloadOf(const Case& c, const Record& operation) {
  const NamedWorkload& subject = c.subject;
  Metadata metadata{Slug(c.name)};
  for (const auto& [label, text] : {std::pair(kAxisNamesLabel, Join(subject.spellings, " ")),
                                    {kSettingsLabel, Join(subject.settings, " · ")}}) {
    if (!text.empty()) metadata.labels[label] = ShortenApart(text, kLongestName);
  }
  return MakeRecord(metadata, WorkloadSpec{.operation = operation.digest,
                                           .axes = subject.axes.values(),
                                           .scalars = subject.scalars.values()});
}

// Without the harness's version or repetitions, so that a series outlives a change of them. A rate
// or a peak of memory has a protocol of its own, or it would supersede the same entrant's time.
Record ProtocolOf(const Case& c, const HarnessReport& context) {
  const TimingMethod& protocol = c.protocol;
  const std::string family = c.unit == "ns" ? protocol.family : protocol.family + '_' + c.unit;
  std::string name = family + '-' + protocol.timer;
  if (protocol.iterations) name += fmt::format("-{}-iterations", *protocol.iterations);
  return MakeRecord({Slug(name), context.harness.title},
                    ProtocolSpec{.harness = context.harness.title,
                                 .harness_repository = context.repository,
                                 .timer = protocol.timer,
                                 .primary_statistic = protocol.statistic,
                                 .measured_iterations = protocol.iterations,
                                 .family = family});
}

Record EnvironmentOf(const Case& c, const std::optional<std::string>& host) {
  EnvironmentSpec spec{c.hardware.value()};
  if (host) spec.variables[kHostVariable] = *host;
  if (c.threads) spec.variables[kThreadsVariable] = std::to_string(*c.threads);
  return MakeRecord({Slug(spec.hardware.product + '-' + host.value_or(""))}, spec);
}

std::string ProgramName(const HarnessReport& context) {
  std::string name = context.executable.value_or("");
  name.erase(0, name.find_last_of("/\\") + 1);
  if (Lower(name).ends_with(".exe")) name.resize(name.size() - 4);
  return name;
}

// Never the folder's name: these files are kept in a folder for each commit.
std::optional<std::string> HostOf(const HarnessReport& context, const ImportFile& file) {
  if (auto host = file.options.Text("host")) return host;
  if (Trim(context.host.value_or("")).empty()) return std::nullopt;
  std::string host = Shorten(Trim(*context.host), kLongestFlag);
  file.sink.Assume({"host", host, "as the file names it", "--host"});
  return host;
}

void FillInHardware(std::vector<Case>& cases, const ImportFile& file) {
  const Hardware given = IdentifyGpu(file.options.Text("hardware").value_or(""));
  bool was_lacking = false;
  for (Case& c : cases) {
    was_lacking |= !c.hardware;
    if (!c.hardware) c.hardware = given;
  }
  if (was_lacking && !file.options.Has("hardware")) {
    file.sink.Assume({"hardware", "unknown", "since the file names none", "--hardware"});
  } else if (!was_lacking && file.options.Has("hardware")) {
    file.sink.Warn("--hardware is not used, because the file names its devices");
  }
}

void FillInEntrantsAndDates(std::vector<Case>& cases, const HarnessReport& context,
                            const ImportFile& file) {
  std::optional<ImportedEntrant> entrant;
  std::optional<Time> date = context.date;
  if (file.options.Has("observed-at")) date = file.ObservedAt();
  for (Case& c : cases) {
    if (!c.entrant && !entrant) entrant = EntrantOfFile(context, file);
    if (!c.entrant) c.entrant = entrant;
    if (!c.date && !date) date = file.ObservedAt();
    if (!c.date || file.options.Has("observed-at")) c.date = date;
  }
}

// A metric's name is in lower case, so "GB/s" and "Gb/s" would share one. A counter that is spelt
// as a metric keeps its name, but for that of the run's own value.
std::vector<Measurement> NamedMeasurements(const Case& c, ImportSink& sink) {
  std::vector<Measurement> measurements = c.measurements;
  std::erase_if(measurements, [&](const Measurement& each) {
    if (std::isfinite(each.value)) return false;
    sink.WarnOnce(fmt::format("has no finite value for '{}', so that is left out",
                              Shorten(each.metric, kLongestFlag)),
                  c.name);
    return true;
  });
  UniqueMap<bool> names;
  names.Add(c.metric, true);
  std::vector<Measurement*> order;
  for (Measurement& each : measurements) {
    if (each.metric != c.metric || each.unit != c.unit) order.push_back(&each);
  }
  std::ranges::stable_partition(
      order, [](auto* each) { return each->metric == Identifier(each->metric); });
  for (Measurement* each : order) {
    const std::string given = Split(each->metric, kRepeatedKeyMark).front();
    each->metric = names.Add(Identifier(given), true);
    if (each->metric == Identifier(given)) continue;
    sink.WarnOnce(fmt::format("has a counter '{}' whose name is taken, so that is kept as {}",
                              Shorten(given, kLongestFlag), each->metric),
                  c.name);
  }
  return measurements;
}

void SetOutcome(const Case& c, Run& run, Batch& batch, ImportSink& sink) {
  RunSpec& spec = run.spec;
  spec.status = c.status;
  run.message = c.message;
  if (c.profile) run.findings = {.profile = c.profile};
  if (c.status != Status::kPassed || (c.profile && !c.value)) return;
  const bool is_time = c.unit == "ns";
  if (is_time ? !WholeTime(c.value) : !(c.value >= 0 && std::isfinite(*c.value))) {
    const std::string noun = is_time ? "time" : c.metric;
    spec.status = Status::kIncompleteEvidence;
    run.message = c.value ? fmt::format("its {} is {} {}", noun, *c.value, c.unit)
                          : "it has no number for its " + noun;
    sink.Warn(fmt::format("{}: {}, so it is kept as incomplete_evidence", c.name, *run.message));
    return;
  }
  spec.measurements = NamedMeasurements(c, sink);
  spec.measurements->insert(spec.measurements->begin(),
                            {c.metric, c.unit, c.protocol.statistic, *c.value});
  if (!is_time) return;
  spec.timing = c.timing;
  spec.timing->primary_statistic = c.protocol.statistic;
  if (c.samples.size() > 1) spec.timing->raw_samples = batch.Keep(CanonicalJson(c.samples));
}

void AddRunOf(const Case& c, const HarnessReport& context, const std::optional<std::string>& host,
              const ImportFile& file, Batch& batch) {
  constexpr size_t kLongestExternalId = 500;
  const auto add = [&](const Record& record) {
    if (file.IsNew(record)) batch.RecordsOf(record.kind).push_back(record);
    return record.digest;
  };
  const Record operation = UnknownOperation(c.subject);
  add(operation);
  const Implementation implementation = ImplementationOf(*c.entrant, operation);
  if (file.IsNew(implementation.record)) batch.implementations.push_back(implementation);
  const std::string& entrant = c.entrant->name;
  Run& run = batch.runs.emplace_back();
  run.spec = {
      .implementation = implementation.record.digest,
      .workload = add(WorkloadOf(c, operation)),
      .protocol = add(ProtocolOf(c, context)),
      .environment = add(EnvironmentOf(c, host)),
      .source_native = SourceNative{context.harness.slug, entrant,
                                    ShortenApart(entrant + '/' + c.name, kLongestExternalId)},
      .observed_at = *c.date};
  run.provenance = {context.harness, host, std::nullopt, c.labels};
  run.provenance.labels.insert(context.labels.begin(), context.labels.end());
  SetOutcome(c, run, batch, file.sink);
}

// By a series, and its date if that is the file's own word, the first file that had it.
struct FilesOfSeries {
  std::vector<std::string> names;
  std::unordered_map<Digest, size_t> first;
};

void WarnOfDisplacedFiles(const Batch& batch, std::span<const Case> cases, const ImportFile& file) {
  auto& [names, first] = file.state.Get<FilesOfSeries>();
  if (names.empty() || names.back() != file.Name()) names.push_back(file.Name());
  for (size_t i = 0; i < cases.size(); ++i) {
    const RunSpec& spec = batch.runs[i].spec;
    const Digest key = Digest::Of(spec.workload.Text() + spec.protocol.Text() +
                                  spec.environment.Text() + spec.implementation.Text() +
                                  (batch.undated ? "" : FormatTime(spec.observed_at)));
    const size_t earlier = first.try_emplace(key, names.size() - 1).first->second;
    if (earlier == names.size() - 1) continue;
    file.sink.WarnOnce(
        fmt::format("is in {} too, and only the newer stands; if they measure different things, "
                    "import each with its own --op, --hardware or --impl",
                    names[earlier]),
        cases[i].name);
  }
}

// By a benchmark's name, the programs that have one so named.
struct ProgramsOfBenchmarks : std::map<std::string, std::set<std::string>> {};

}  // namespace

std::string ShortenApart(const std::string& text, size_t characters) {
  return Shorten(text, characters) == text ? text : CutWithDigest(text, characters);
}

bool NamedWorkload::AddAxis(std::string_view name, std::string_view value) {
  const std::optional<int64_t> number = ParseInteger(value);
  if (!number || *number > kLargestInteger || *number < -kLargestInteger) return false;
  axes.Add(Identifier(name), *number);
  return true;
}

void NamedWorkload::AddNumber(std::string_view name, double value) {
  if (!std::isfinite(value)) return AddWord(name, fmt::format("{}", value));
  if (!IsExactInteger(value)) {
    scalars.Add(Identifier(name), {"fp32", value});
    return settings.push_back(fmt::format("{} = {}", name, value));
  }
  const std::string axis = axes.Add(Identifier(name), static_cast<int64_t>(value));
  spellings.push_back(axis == Identifier(name) ? Join(Split(name, ' '), "_") : axis);
}

// A record's scalars are numbers, so a word is a switch that is named after it. Words that differ
// only in their case or punctuation must not be one switch.
void NamedWorkload::AddWord(std::string_view name, std::string_view value) {
  const std::string words = fmt::format("{}_{}", Identifier(name), value);
  const std::string plain = Identifier(words);
  scalars.Add(plain == words ? plain : plain + '_' + Digest::Of(value).Short(), {"bool", 1});
  settings.push_back(fmt::format("{} = {}", name, value));
}

void NamedWorkload::SetPrecision(const std::string& dtype) { scalars.Add("precision", {dtype, 0}); }

Record UnknownOperation(const NamedWorkload& subject) {
  const OperationSpec::Argument unknown{"unknown", {"unknown"}, "unknown"};
  const std::string title = subject.Title();
  OperationSpec spec{.family = "other",
                     .axes = {{"unknown", {}}},
                     .inputs = {unknown},
                     .outputs = {unknown},
                     .expression = ShortenApart(title, kLongestExpression)};
  for (const auto& [name, value] : subject.axes.values()) spec.axes[name] = {};
  return MakeRecord({Slug(title), ShortenApart(title, kLongestName)}, spec);
}

void Case::Fail(Status failure, std::string_view text) {
  status = failure;
  message = Shorten(text, kLongestMessage);
}

void Case::SetSamples(std::vector<double> values) {
  const auto is_usable = [&](double each) { return unit == "ns" ? IsTime(each) : each >= 0; };
  if (const auto bad = std::ranges::find_if_not(values, is_usable); bad != values.end()) {
    value = *bad;
    return;
  }
  samples = values;
  value = Median(values);
  timing = {.samples = std::ssize(values), .median = WholeTime(value)};
  if (values.size() == 1 || unit != "ns") return;
  timing.mean = WholeTime(std::accumulate(values.begin(), values.end(), 0.0) / values.size());
  std::ranges::sort(values);
  timing.minimum = WholeTime(values.front());
  timing.maximum = WholeTime(values.back());
  if (values.size() < kFewestForInterval) return;
  const size_t outside = SamplesOutsideInterval(values.size());
  timing.confidence95 = WholeInterval(values[outside], values[values.size() - 1 - outside]);
}

Case& AddCase(std::vector<Case>& cases, Case c, const ImportFile& file) {
  constexpr size_t kMostCases = 1'000'000;
  if (cases.size() == kMostCases) {
    throw Error("{}: more than the limit of {}; split the file", file.Name(),
                Count(kMostCases, "result"));
  }
  return cases.emplace_back(std::move(c));
}

bool IsTime(double nanoseconds) { return nanoseconds > 0 && nanoseconds < 0x1p52; }

std::optional<int64_t> WholeTime(std::optional<double> nanoseconds) {
  if (!nanoseconds || !IsTime(*nanoseconds)) return std::nullopt;
  return RoundNanoseconds(*nanoseconds);
}

std::optional<int64_t> WholeCount(std::optional<double> count) {
  return count >= 1 && count <= kLargestInteger ? std::optional<int64_t>(*count) : std::nullopt;
}

std::optional<std::array<int64_t, 2>> IntervalAbout(double mean, double half_width) {
  if (!IsTime(mean) || !(half_width >= 0) || !IsTime(mean + half_width)) return std::nullopt;
  return WholeInterval(mean - half_width, mean + half_width);
}

ImportedEntrant EntrantOfFile(const HarnessReport& context, const ImportFile& file) {
  std::string name = file.options.Text("impl").value_or(ProgramName(context));
  if (!file.options.Has("impl")) {
    const char* origin = !name.empty()   ? "the executable's name"
                         : file.Folder() ? "the file's name"
                                         : "since nothing names it";
    name = Shorten(name.empty() ? file.Stem().value_or("unnamed") : name, kLongestFlag);
    file.sink.Assume({"entrant", name, origin, "--impl"});
  }
  return {name, file.options.Text("project").value_or(name), context.language};
}

void NameBenchmarks(std::vector<Case>& cases, const HarnessReport& context,
                    const ImportFile& file) {
  const std::optional<std::string> given = file.options.Text("op");
  const bool has_one_name = std::ranges::all_of(
      cases, [&](const Case& c) { return c.subject.operation == cases[0].subject.operation; });
  for (Case& c : cases) {
    std::string& name = c.subject.operation;
    if (given) {
      name = has_one_name ? *given : fmt::format("{}/{}", *given, name);
    } else if (context.executable) {
      file.state.Get<ProgramsOfBenchmarks>()[name].insert(ProgramName(context));
    }
  }
}

// CUB and Thrust call the benchmark of every program "base", so that name is suspect even alone.
void WarnOfSharedNames(const Options& /*options*/, ImportSink& sink, ImportState& state) {
  for (const auto& [name, programs] : std::exchange(state.Get<ProgramsOfBenchmarks>(), {})) {
    if (programs.size() == 1 && name != "base") continue;
    return sink.WarnOfImport(fmt::format(
        "the benchmark '{}' of {} is ranked with that of {}, since they have one name; if they "
        "compute different things, import each file with an --op of its own",
        Shorten(name, kLongestFlag), *programs.begin(),
        programs.size() > 1 ? *programs.rbegin() : "any other program"));
  }
}

void ImportCases(std::vector<Case> cases, const HarnessReport& context, const ImportFile& file) {
  constexpr size_t kRunsAtOnce = 1000;
  if (cases.empty()) return file.sink.Warn("it holds no results");
  const bool is_undated = !context.date && !cases.front().date;
  FillInEntrantsAndDates(cases, context, file);
  const std::optional<std::string> host = HostOf(context, file);
  FillInHardware(cases, file);
  ResolveCollisions(cases, file.sink);

  for (size_t next = 0; next < cases.size();) {
    Batch batch{.undated = is_undated,
                .figures_recur = context.has_rounded_figures,
                .is_dated_by_user = file.options.Has("observed-at"),
                .corrects_notes = true};
    while (next < cases.size() && batch.runs.size() < kRunsAtOnce) {
      AddRunOf(cases[next++], context, host, file, batch);
    }
    WarnOfDisplacedFiles(batch, std::span(cases).first(next).last(batch.runs.size()), file);
    file.sink.Add(std::move(batch));
  }
}

}  // namespace kerneldb
