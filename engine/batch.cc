#include "engine/batch.h"

#include <algorithm>

#include "db/model/text.h"
#include "engine/records.h"

namespace kerneldb::engine {
namespace {

constexpr const char* kRooflineMetric = "roofline_fraction";

ArtifactReference Keep(std::string content, Batch& batch) {
  const Digest digest = Digest::Of(batch.artifacts.emplace_back(std::move(content)));
  return {digest.Urn(), digest};
}

std::string RawSamples(const Samples& samples) {
  std::vector<std::string> numbers;
  numbers.reserve(samples.nanoseconds.size());
  for (const double sample : samples.nanoseconds) numbers.push_back(CanonicalNumber(sample));
  return "[" + Join(numbers, ",") + "]";
}

Timing TimingOf(const Protocol& protocol, const Summary& summary, int64_t samples) {
  const Estimate& primary = protocol.Primary(summary);
  return {.primary_statistic = std::string(protocol.Statistic()),
          .samples = samples,
          .median = RoundNanoseconds(summary.median.value),
          .mean = RoundNanoseconds(summary.mean.value),
          .p05 = RoundNanoseconds(summary.p05),
          .p95 = RoundNanoseconds(summary.p95),
          .minimum = RoundNanoseconds(summary.minimum),
          .maximum = RoundNanoseconds(summary.maximum),
          .mad = RoundNanoseconds(summary.mad),
          .confidence95 = {{RoundNanoseconds(primary.low), RoundNanoseconds(primary.high)}}};
}

void AddTiming(const Cost& cost, const Protocol& protocol, const Evaluation& evaluation,
               Batch& batch) {
  const Samples& samples = *evaluation.samples;
  const Summary summary = Summarize(samples.nanoseconds);
  const double nanoseconds = protocol.Primary(summary).value;
  const std::string statistic(protocol.Statistic());
  const Ceilings& ceilings = evaluation.ceilings;
  const double floor_seconds =
      std::max(cost.bytes / ceilings.bytes_per_second, cost.flops / ceilings.flops_per_second);

  RunSpec& spec = batch.runs.front().spec;
  spec.timing = TimingOf(protocol, summary, samples.nanoseconds.size());
  spec.timing->raw_samples = Keep(RawSamples(samples), batch);
  spec.measurements = {{
      {"latency", "ns", statistic, nanoseconds},
      {"latency", "ns", "std", summary.deviation},
      {kRooflineMetric, "ratio", statistic, floor_seconds * 1e9 / nanoseconds},
      {"least_bytes", "bytes", "exact", cost.bytes},
      {"least_flops", "flops", "exact", cost.flops},
      {"bandwidth_ceiling", "bytes_per_s", "maximum", ceilings.bytes_per_second},
      {"compute_ceiling", "flops_per_s", "maximum", ceilings.flops_per_second},
  }};
  if (samples.calls_per_sample > 1) {
    spec.measurements->push_back(
        {"calls_per_sample", "count", "exact", 1.0 * samples.calls_per_sample});
  }
  if (samples.dropped > 0) {
    spec.measurements->push_back({"dropped_samples", "count", "exact", 1.0 * samples.dropped});
  }
}

}  // namespace

Batch StartBatch(const Job& job, const Provenance& provenance) {
  Batch batch;
  const Record& operation = batch.operations.emplace_back(job.operation->MakeRecord());
  batch.workloads = {WorkloadRecord(job.operation->description(), operation,
                                    AsJudged(*job.workload, job.protocol))};
  batch.implementations = {ImplementationRecord(job.implementation->identity(), operation)};
  batch.protocols = {ProtocolRecord(job.protocol, *job.device)};
  batch.environments = {EnvironmentRecord(*job.device, provenance.host)};
  for (SourceFile& file : job.operation->Sources()) {
    batch.artifacts.push_back(std::move(file.content));
  }
  batch.runs = {{.spec = {.implementation = batch.implementations[0].record.digest,
                          .workload = batch.workloads[0].digest,
                          .protocol = batch.protocols[0].digest,
                          .environment = batch.environments[0].digest},
                 .provenance = provenance}};
  batch.runs[0].provenance.source = {"kerneldb", "Measured by kerneldb"};
  batch.runs[0].sample = job.implementation->identity().sample;
  return batch;
}

void CompleteBatch(const Job& job, const Evaluation& evaluation, Batch& batch) {
  Run& run = batch.runs.front();
  run.spec.status = evaluation.status;
  run.spec.correctness = evaluation.correctness;
  run.spec.observed_at = Now();
  if (evaluation.status != Status::kPassed) run.message = evaluation.message;
  if (evaluation.samples) AddTiming(job.workload->cost, job.protocol, evaluation, batch);
  // A failure's log ends with the verdict, so that the run's digest covers it.
  std::string log = ValidUtf8(evaluation.log);
  if (run.message) {
    if (!log.empty() && !log.ends_with('\n')) log += '\n';
    log += "kerneldb: " + *run.message + '\n';
  }
  if (!log.empty()) run.spec.evidence = {.logs = Keep(std::move(log), batch)};
}

std::optional<double> RooflineFraction(const RunSpec& run) {
  if (!run.measurements) return std::nullopt;
  const auto found = std::ranges::find(*run.measurements, kRooflineMetric, &Measurement::metric);
  return found == run.measurements->end() ? std::nullopt : std::optional(found->value);
}

}  // namespace kerneldb::engine
