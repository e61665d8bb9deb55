#include "engine/measure/records.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/containers.h"
#include "base/text.h"
#include "db/model/canonical_json.h"
#include "db/model/roofline.h"
#include "engine/build/sources.h"
#include "engine/operation/definition.h"

namespace kerneldb::engine {
namespace {

// Within a schema's limit, and still different for different texts.
std::string Fitted(const std::string& text, size_t limit) {
  return text.size() <= limit ? text : CutWithDigest(text, limit);
}

// The schema has one absolute term. Where that is a share of the rms, the comparator's name says
// so.
CorrectnessPolicy PolicyOf(const Workload& workload) {
  const Tolerance& tolerance = workload.tolerance;
  return {.comparator = Identifier(tolerance.comparator),
          .maximum_absolute_error = tolerance.absolute > 0 ? tolerance.absolute : tolerance.of_rms,
          .maximum_relative_error = tolerance.relative,
          .required_matched_ratio = workload.leniency.value_or(Leniency()).matched_ratio,
          .nan_policy = "reject",
          .infinity_policy = "exact_match"};
}

WorkloadSpec::Tensor TensorRecord(const Workload& workload, const TensorSpec& tensor) {
  // The schema has no shape for a lone number.
  WorkloadSpec::Tensor record{tensor.shape.empty() ? Shape{1} : tensor.shape,
                              std::string(DTypeName(tensor.dtype)), tensor.strides};
  if (tensor.is_constant) record.generator = kConstantGenerator;
  if (const auto stored = workload.stored_inputs.find(tensor.name);
      stored != workload.stored_inputs.end()) {
    record.generator = kStoredGenerator;
    record.artifact = ArtifactReference::To(stored->second);
  }
  return record;
}

Implementation ImplementationRecord(const Identity& identity, const Record& operation) {
  const std::string entrant = Fitted(identity.entrant, kLongestName);
  ImplementationSpec::BuildVariant variant{
      .requirements = {{"project", Fitted(identity.project, kLongestName)}, {"entrant", entrant}}};
  for (const auto& [tool, version] : identity.tools) {
    variant.requirements[Identifier(tool)] = Fitted(version, kLongestName);
  }
  if (!identity.flags.empty()) variant.command = Fitted(identity.flags, kLongestFlags);

  auto source = ImplementationSpec::SourceReference::To(identity.files);
  source.file_name = Fitted(*source.file_name, kLongestName);
  const ImplementationSpec spec{.operation = operation.digest,
                                .language = identity.language,
                                .interface = identity.interface,
                                .commit = identity.commit,
                                .tree = source.digest,
                                .source = identity.is_binary ? std::nullopt : std::optional(source),
                                .build_variants = {variant}};
  return {MakeRecord(Metadata::Titled(entrant), spec), MakeProject(identity.project),
          identity.is_binary ? std::vector<SourceFile>() : identity.files};
}

Timing TimingOf(const Protocol& protocol, const Summary& summary, int64_t samples) {
  return {.primary_statistic = std::string(protocol.Statistic()),
          .samples = samples,
          .median = RoundNanoseconds(summary.median.value),
          .mean = RoundNanoseconds(summary.mean.value),
          .p05 = RoundNanoseconds(summary.p05),
          .p95 = RoundNanoseconds(summary.p95),
          .minimum = RoundNanoseconds(summary.minimum),
          .maximum = RoundNanoseconds(summary.maximum),
          .mad = RoundNanoseconds(summary.mad)};
}

void AddTiming(const Job& job, const Evaluation& evaluation, const store::MachinePast& past,
               Batch& batch) {
  const Protocol& protocol = job.protocol;
  const Cost& cost = job.workload->cost;
  const Samples& samples = *evaluation.samples;
  const Summary summary = Summarize(samples.nanoseconds);
  const double nanoseconds = protocol.Primary(summary).value;
  const std::string statistic(protocol.Statistic());
  const Ceilings& ceilings = evaluation.ceilings;
  const double peak = ceilings.PeakFor(job.workload->InputPrecision());
  const double floor_seconds = std::max(cost.bytes / ceilings.bytes_per_second, cost.flops / peak);

  RunSpec& spec = batch.runs.front().spec;
  spec.timing = TimingOf(protocol, summary, samples.nanoseconds.size());
  Seat& seat = batch.runs.front().seat.value();
  seat.drift = EstimateDrift(past, seat.yardstick);
  if (protocol.cold && job.device->kind() == "cpu" &&
      job.implementation->identity().language == "python") {
    seat.drift->fraction = std::max(seat.drift->fraction, kCompanyNanoseconds / nanoseconds);
  }
  if (samples.nanoseconds.size() >= kFewestForInterval) {
    const Estimate next = WithDrift(protocol.Primary(summary), *seat.drift);
    spec.timing->confidence95 = {RoundNanoseconds(next.low), RoundNanoseconds(next.high)};
  }
  spec.timing->raw_samples = batch.Keep(CanonicalJson(samples.nanoseconds));
  spec.measurements = {{
      {"latency", "ns", statistic, nanoseconds},
      {"latency", "ns", "std", summary.deviation},
  }};
  const Roofline roofline{.fraction = floor_seconds * 1e9 / nanoseconds,
                          .bytes = cost.bytes,
                          .flops = cost.flops,
                          .bandwidth = ceilings.bytes_per_second,
                          .peak = peak};
  Append(*spec.measurements, roofline.AsMeasurements(statistic));
  Append(*spec.measurements, evaluation.coverage.AsMeasurements());
  if (job.workload->HasConstants()) {
    spec.measurements->push_back({"setup_time", "ns", "exact", evaluation.set_up_nanoseconds});
  }
  if (samples.calls_per_sample > 1) {
    spec.measurements->push_back(
        {"calls_per_sample", "count", "exact", 1.0 * samples.calls_per_sample});
  }
  if (samples.dropped > 0) {
    spec.measurements->push_back({"dropped_samples", "count", "exact", 1.0 * samples.dropped});
  }
}

}  // namespace

Record WorkloadRecord(const Description& description, const Record& operation,
                      const Workload& workload) {
  WorkloadSpec spec{.operation = operation.digest, .correctness = PolicyOf(workload)};
  std::vector<std::string> axes;
  for (const Parameter& parameter : description.parameters) {
    if (!workload.sizes.values.contains(parameter.name)) continue;
    const std::string name = Identifier(parameter.name);
    if (parameter.kind == Parameter::kSize) {
      spec.axes[name] = workload.sizes[parameter.name];
      axes.push_back(parameter.name);
    } else {
      spec.scalars[name] = WorkloadSpec::Scalar::Of(workload.sizes.Scalar(parameter.name));
    }
  }
  if (workload.tf32) spec.scalars[kTf32Scalar] = WorkloadSpec::Scalar::Of(1);
  if (workload.leniency && workload.leniency->error_cap) {
    spec.scalars[kErrorCapScalar] = WorkloadSpec::Scalar::Of(*workload.leniency->error_cap);
  }
  for (const TensorSpec& output : workload.outputs) {
    if (!workload.has_own_types && output.strides.empty()) continue;
    spec.tensors[Identifier(output.name)] = TensorRecord(workload, output);
  }
  for (const TensorSpec& input : workload.inputs) {
    spec.tensors[Identifier(input.name)] = TensorRecord(workload, input);
  }
  Metadata metadata =
      Metadata::Titled(description.name + ' ' + FormatSizes(description, workload.sizes));
  if (!axes.empty()) {
    metadata.labels[kAxisNamesLabel] = Shorten(ValidUtf8(Join(axes, " ")), kLongestName);
  }
  if (workload.has_own_types ||
      std::ranges::any_of(workload.inputs, IsPacked, &TensorSpec::dtype)) {
    metadata.labels[kLargestTypeLabel] =
        DTypeName(std::ranges::max(workload.inputs, {}, &TensorSpec::Elements).dtype);
  }
  return MakeRecord(metadata, spec);
}

Record ProtocolRecord(const Protocol& protocol, const std::string& timer) {
  ProtocolSpec spec{.harness = "kerneldb",
                    .timer = timer,
                    .primary_statistic = std::string(protocol.Statistic()),
                    .compile_included = false,
                    .setup_included = false,
                    .input_regeneration = "every_sample"};
  std::string title = spec.harness;
  if (protocol.kind == Protocol::kKernelBench) {
    spec.warmup_iterations = kKernelBenchWarmUps;
    spec.samples = kKernelBenchSamples;
    title += " KernelBench";
  }
  if (protocol.rules == Protocol::kUpstream) {
    spec.input_regeneration = "never";
    title += " rules";
  }
  title += protocol.cold ? " cold" : " warm";
  spec.family = Identifier(title + " cache");
  if (timer == kEventsWithLaunchesTimer) {
    title += " with launches";
    spec.family = *spec.family + "_with_launches";
    if (protocol.kind == Protocol::kKernelBench) {
      spec.notes =
          "A PyTorch problem keeps PyTorch's defaults: TF32 is allowed in cuDNN, and not in "
          "matrix products.";
    }
  }
  return MakeRecord(Metadata::Titled(title), spec);
}

Record EnvironmentRecord(const Device& device, const std::optional<std::string>& host) {
  EnvironmentSpec spec = device.Describe();
  if (host) spec.variables[kHostVariable] = Fitted(*host, 500);
  return MakeRecord(Metadata::Titled((host ? *host + " · " : "") + spec.hardware.product), spec);
}

Batch StartBatch(const Job& job, const Provenance& provenance) {
  Batch batch;
  const Record& operation = batch.operations.emplace_back(job.operation->MakeRecord());
  batch.workloads = {WorkloadRecord(job.operation->description(), operation,
                                    AsJudged(*job.workload, job.protocol))};
  batch.implementations = {ImplementationRecord(job.implementation->identity(), operation)};
  batch.environments = {EnvironmentRecord(*job.device, provenance.host)};
  for (SourceFile& file : job.operation->Sources()) {
    batch.artifacts.push_back(std::move(file.content));
  }
  batch.runs = {{.spec = {.implementation = batch.implementations[0].record.digest,
                          .workload = batch.workloads[0].digest,
                          .environment = batch.environments[0].digest},
                 .provenance = provenance}};
  batch.runs[0].provenance.source = {kOwnSource, "Measured by kerneldb"};
  batch.runs[0].sample = job.implementation->identity().sample;
  SetProtocol(job, job.MayBeGated(), batch);
  return batch;
}

void SetProtocol(const Job& job, bool is_gated, Batch& batch) {
  batch.protocols = {ProtocolRecord(job.protocol, job.device->timer(is_gated))};
  batch.runs.front().spec.protocol = batch.protocols.front().digest;
}

void CompleteBatch(const Job& job, const Evaluation& evaluation, const store::MachinePast& past,
                   Time observed_at, Batch& batch) {
  Run& run = batch.runs.front();
  run.spec.status = evaluation.status;
  run.spec.correctness = evaluation.correctness;
  run.spec.observed_at = observed_at;
  run.seat = evaluation.seat;
  run.findings = evaluation.findings;
  if (evaluation.status != Status::kPassed) run.message = evaluation.message;
  if (evaluation.samples) AddTiming(job, evaluation, past, batch);
  std::string log = LogWithVerdict(evaluation.log, evaluation.status, evaluation.message);
  if (!log.empty()) run.spec.evidence = {.logs = batch.Keep(std::move(log))};
}

}  // namespace kerneldb::engine
