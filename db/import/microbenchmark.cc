#include "db/import/microbenchmark.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "db/import/importer.h"
#include "db/model/canonical_json.h"

namespace kerneldb {
namespace {

constexpr size_t kLongestFlag = 100;

// C++ template names can exceed any limit, and differ only at the end.
std::string ShortenApart(const std::string& text, size_t characters) {
  if (Shorten(text, characters) == text) return text;
  const std::string mark = Digest::Of(text).Short();
  return Shorten(text, characters - mark.size()) + mark;
}

Record OperationOf(const NamedWorkload& subject) {
  constexpr size_t kLongestExpression = 2000;
  const OperationSpec::Argument unknown{"unknown", {"unknown"}, "unknown"};
  OperationSpec spec{.family = "other",
                     .axes = {{"unknown", {}}},
                     .inputs = {unknown},
                     .outputs = {unknown},
                     .expression = ShortenApart(subject.operation, kLongestExpression)};
  for (const auto& [name, value] : subject.axes.values()) spec.axes[name] = {};
  return MakeRecord({Slug(subject.operation), ShortenApart(subject.operation, kLongestName)}, spec);
}

Record WorkloadOf(const Case& c, const Record& operation) {
  return MakeRecord({Slug(c.name)}, WorkloadSpec{operation.digest, c.subject.axes.values()});
}

// Without the harness's version or repetitions, so that a series outlives a change of them.
Record ProtocolOf(const TimingMethod& protocol, const HarnessReport& context) {
  std::string name = protocol.family + '-' + protocol.timer;
  if (protocol.iterations) name += fmt::format("-{}-iterations", *protocol.iterations);
  return MakeRecord({Slug(name), context.harness.title},
                    ProtocolSpec{.harness = context.harness.title,
                                 .harness_repository = context.repository,
                                 .timer = protocol.timer,
                                 .primary_statistic = protocol.statistic,
                                 .measured_iterations = protocol.iterations,
                                 .family = protocol.family});
}

Record EnvironmentOf(const Case& c, const std::optional<std::string>& host) {
  EnvironmentSpec spec{c.hardware.value()};
  if (host) spec.variables[kHostVariable] = *host;
  if (c.threads) spec.variables[kThreadsVariable] = std::to_string(*c.threads);
  return MakeRecord({Slug(spec.hardware.product + '-' + host.value_or(""))}, spec);
}

std::string EntrantName(const HarnessReport& context, const ImportFile& file) {
  if (auto entrant = file.options.Text("impl")) return *entrant;
  std::string name = context.executable.value_or("");
  name.erase(0, name.find_last_of("/\\") + 1);
  if (Lower(name).ends_with(".exe")) name.resize(name.size() - 4);
  const char* origin = "the executable's name";
  if (name.empty()) {
    name = file.Folder() ? ValidUtf8(UncompressedName(file.path).stem().string()) : "unnamed";
    origin = file.Folder() ? "the file's name" : "since nothing names it";
  }
  name = Shorten(name, kLongestFlag);
  file.sink.Assume({"entrant", name, origin, "--impl"});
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
  bool was_lacking = false;
  for (Case& c : cases) {
    if (c.hardware) continue;
    c.hardware = IdentifyGpu(file.options.Text("hardware").value_or(""));
    was_lacking = true;
  }
  if (was_lacking && !file.options.Has("hardware")) {
    file.sink.Assume({"hardware", "unknown", "since the file names none", "--hardware"});
  } else if (!was_lacking && file.options.Text("hardware") && !cases.empty()) {
    file.sink.Warn("--hardware is not used, because the file names its devices");
  }
}

void SetOutcome(Case& c, Run& run, Batch& batch, ImportSink& sink) {
  constexpr size_t kLongestMessage = 2000;
  RunSpec& spec = run.spec;
  if (c.error) {
    spec.status = Status::kRuntimeError;
    run.message = Shorten(*c.error, kLongestMessage);
    return;
  }
  if (!WholeTime(c.nanoseconds)) {
    spec.status = Status::kIncompleteEvidence;
    run.message = c.nanoseconds ? fmt::format("its time is {} ns", *c.nanoseconds)
                                : "it has no number for its time";
    sink.Warn(fmt::format("{}: {}, so it is kept as incomplete_evidence", c.name, *run.message));
    return;
  }
  spec.timing = c.timing;
  spec.timing->primary_statistic = c.protocol.statistic;
  std::erase_if(c.measurements, [](const Measurement& m) { return !std::isfinite(m.value); });
  c.measurements.insert(c.measurements.begin(),
                        {"latency", "ns", c.protocol.statistic, *c.nanoseconds});
  spec.measurements = std::move(c.measurements);
  if (c.samples.size() > 1) spec.timing->raw_samples = batch.Keep(CanonicalJson(c.samples));
}

}  // namespace

bool NamedWorkload::AddAxis(std::string_view name, std::string_view value) {
  constexpr int64_t kLargest = (int64_t{1} << 53) - 1;
  const std::optional<int64_t> number = ParseInteger(value);
  if (!number || *number > kLargest || *number < -kLargest) return false;
  axes.Add(Identifier(name), *number, "{}_{}");
  return true;
}

bool IsTime(double nanoseconds) { return nanoseconds > 0 && nanoseconds < 0x1p52; }

std::optional<int64_t> WholeTime(std::optional<double> nanoseconds) {
  if (!nanoseconds || !IsTime(*nanoseconds)) return std::nullopt;
  return RoundNanoseconds(*nanoseconds);
}

std::optional<int64_t> WholeCount(std::optional<double> count) {
  return count >= 1 && count < 0x1p53 ? std::optional<int64_t>(*count) : std::nullopt;
}

std::array<int64_t, 2> WholeInterval(double low, double high) {
  return {static_cast<int64_t>(std::max(low, 0.0)), static_cast<int64_t>(std::ceil(high))};
}

void ImportCases(std::vector<Case> cases, const HarnessReport& context, const ImportFile& file) {
  constexpr size_t kLongestExternalId = 500;
  const Options& options = file.options;
  if (cases.empty()) return file.sink.Warn("it holds no results");
  const std::string name = EntrantName(context, file);
  const ImportedEntrant entrant{name, options.Text("project").value_or(name), context.language};
  const std::optional<std::string> host = HostOf(context, file);
  const Time observed_at =
      context.date && !options.Has("observed-at") ? *context.date : file.ObservedAt();
  FillInHardware(cases, file);

  Batch batch{.undated = !context.date};
  for (Case& c : cases) {
    const Record& operation = batch.operations.emplace_back(OperationOf(c.subject));
    Run& run = batch.runs.emplace_back();
    run.spec = {
        .implementation =
            batch.implementations.emplace_back(ImplementationOf(entrant, operation)).record.digest,
        .workload = batch.workloads.emplace_back(WorkloadOf(c, operation)).digest,
        .protocol = batch.protocols.emplace_back(ProtocolOf(c.protocol, context)).digest,
        .environment = batch.environments.emplace_back(EnvironmentOf(c, host)).digest,
        .source_native = SourceNative{context.harness.slug, name,
                                      ShortenApart(name + '/' + c.name, kLongestExternalId)},
        .observed_at = observed_at};
    run.provenance = {context.harness, host, std::nullopt, std::move(c.labels)};
    run.provenance.labels.insert(context.labels.begin(), context.labels.end());
    SetOutcome(c, run, batch, file.sink);
  }
  file.sink.Add(std::move(batch));
}

}  // namespace kerneldb
