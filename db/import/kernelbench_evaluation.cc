// KernelBench's eval_results.json, which says how a model's generated kernels fared on one level:
//   {problem number: a record, or a list with a record for each sample}

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "db/import/failures.h"
#include "db/import/formats.h"
#include "db/import/kernelbench.h"
#include "db/import/kernelbench_campaign.h"
#include "db/kernelbench/module_reader.h"

namespace kerneldb {
namespace {

struct EvaluatedSample {
  int64_t problem = 0;
  int64_t id = 0;
  std::string gpu;  // Empty if it names none.
  bool compiled = false;
  bool failed_when_timed = false;  // Though it was correct.
  Status status = Status::kPassed;
  std::optional<std::string> message;
  std::optional<double> largest_difference;
  std::optional<TimingStats> stats;  // Absent if it was not timed.
};

bool IsSampleRecord(const Json& record) {
  return Member(record, "correctness") != nullptr && Member(record, "compiled") != nullptr;
}

// The first of these keys that says anything. Some versions write an exception as an object.
std::optional<std::string> Complaint(const Json& metadata,
                                     std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    const Json& value = MemberOrNull(metadata, key);
    if (value.is_null() || value == false) continue;
    return Shorten(PlainText(value), kLongestMessage);
  }
  return std::nullopt;
}

// All that the harness says went wrong, but for what a compiler printed, which may quote anything.
std::string AccountOfFailure(const Json& metadata) {
  std::string account;
  for (const char* key : {"cuda_error", "gpu_error", "runtime_error", "runtime_error_name",
                          "other_error", "other_error_name", "error_message", "error"}) {
    if (const auto text = Complaint(metadata, {key})) account += *text + '\n';
  }
  return account;
}

// The harness writes `compiled: false` whenever it lost the process, so that alone says little.
Status FailureOf(const EvaluatedSample& sample, const Json& metadata) {
  const std::string account = AccountOfFailure(metadata);
  if (const Status status = StatusOfError(account); status != Status::kRuntimeError) return status;
  if (Complaint(metadata, {"cuda_error", "gpu_error"})) return Status::kRuntimeError;
  const auto tells_of = [&](const char* words) {
    return Lower(account).find(words) != account.npos;
  };
  if (std::ranges::any_of(
          std::array{"cuda error", "segmentation fault", "sigsegv", "terminated abruptly"},
          tells_of)) {
    return Status::kRuntimeError;
  }
  if (!sample.compiled) return Status::kCompileError;
  if (!account.empty() && !Complaint(metadata, {"correctness_issue"})) return Status::kRuntimeError;
  if (Complaint(metadata, {"runtime_error"})) return Status::kRuntimeError;
  const std::string issue = Lower(Complaint(metadata, {"correctness_issue"}).value_or(""));
  return issue.find("shape mismatch") != std::string::npos ? Status::kIncorrectShape
                                                           : Status::kIncorrectNumerical;
}

// The harness lists one, as text, for each trial that failed.
std::optional<double> LargestDifference(const Json& metadata) {
  std::optional<double> largest;
  for (const Json& item : MemberOrNull(metadata, "max_difference")) {
    const auto difference = ParseNumber(PlainText(item));
    if (!difference || !std::isfinite(*difference) || *difference < 0) return std::nullopt;
    largest = std::max(largest, difference);
  }
  return largest;
}

void ReadTime(const Json& record, EvaluatedSample& sample) {
  constexpr double kUntimed = -1;
  const std::optional<double> runtime = NumberMember(record, "runtime");
  TimingStats stats = TimingStats::Read(MemberOrNull(record, "runtime_stats"));
  const bool has_runtime = !MemberOrNull(record, "runtime").is_null();
  if (runtime == kUntimed || (!has_runtime && !stats.mean)) return;
  if (Member(MemberOrNull(record, "runtime_stats"), "mean") == nullptr) stats.mean = runtime;
  sample.stats = stats;
  sample.message = stats.Fault();
  if (sample.message) sample.status = Status::kIncompleteEvidence;
}

EvaluatedSample ReadSample(int64_t problem, int64_t id, const Json& record) {
  const Json& metadata = MemberOrNull(record, "metadata");
  const std::string timed_on =
      TextMember(MemberOrNull(record, "runtime_stats"), "hardware").value_or("");
  EvaluatedSample sample{problem, id,
                         std::string(Trim(TextMember(metadata, "hardware").value_or(timed_on))),
                         IsTrue(record, "compiled")};
  if (IsTrue(record, "correctness")) {
    ReadTime(record, sample);
    const std::optional<std::string> error = Complaint(metadata, {"error_during_performance"});
    if (error && !MachineFaultIn(*error)) {
      sample.failed_when_timed = true;
      sample.status = StatusOfError(*error);
      sample.message = "it was correct, but failed as it was timed: " + *error;
    }
    return sample;
  }
  sample.status = FailureOf(sample, metadata);
  sample.largest_difference = LargestDifference(metadata);
  sample.message =
      Complaint(metadata, {"cuda_error", "compilation_error", "runtime_error", "correctness_issue",
                           "other_error", "error_message", "error", "gpu_error"});
  return sample;
}

int64_t SampleId(const Json& record, int64_t position, const std::string& place) {
  const Json& given = MemberOrNull(record, "sample_id");
  if (given.is_null()) return position;
  const double id = NumberMember(record, "sample_id").value_or(-1);
  if (id >= 0 && IsExactInteger(id)) return static_cast<int64_t>(id);
  throw Error("{}: sample_id is {}; it must be a whole number, at least 0", place,
              Shorten(CompactJson(given), 40));
}

bool HasSamples(const Json& problem) {
  return problem.is_array() ? std::ranges::any_of(problem, IsSampleRecord)
                            : IsSampleRecord(problem);
}

// Returns whether the sample is skipped, because the machine failed. One that had been found
// correct is never skipped, but gets a warning if its timing failed, for whatever reason.
bool IsOfMachine(const Json& record, const std::string& name, ImportSink& sink) {
  const Json& metadata = MemberOrNull(record, "metadata");
  if (!IsTrue(record, "correctness")) {
    return SkipIfMachineFailed(
        AccountOfFailure(metadata) + Complaint(metadata, {"compilation_error"}).value_or(""), name,
        sink);
  }
  if (Complaint(metadata, {"error_during_performance"})) {
    sink.WarnOnce("was correct, but its timing failed, and so it has no rank", name);
  }
  return false;
}

// Returns them by problem, and then by id.
std::vector<EvaluatedSample> ReadSamples(const Json& document, const ImportFile& file) {
  std::map<std::pair<int64_t, int64_t>, EvaluatedSample> found;
  for (const auto& [key, value] : document.items()) {
    const int64_t problem = ParseInteger(Trim(key)).value_or(-1);
    if (problem < 0 || !HasSamples(value)) {
      file.sink.Skip(1, "not a numbered problem's evaluation");
      continue;
    }
    const std::string place = fmt::format("{}: problem {}", file.Name(), problem);
    for (int64_t position = 0;
         const Json& record : value.is_array() ? value : Json::array({value})) {
      const int64_t id = SampleId(record, position++, place);
      if (!IsSampleRecord(record)) {
        file.sink.Skip(1, "a sample without a verdict");
      } else if (IsOfMachine(record, fmt::format("problem {}, sample {}", problem, id),
                             file.sink)) {
        continue;
      } else if (!found.insert_or_assign({problem, id}, ReadSample(problem, id, record)).second) {
        file.sink.Skip(1, "a sample that the file evaluates again further on");
      }
    }
  }
  std::vector<EvaluatedSample> samples;
  samples.reserve(found.size());
  for (auto& [key, sample] : found) samples.push_back(std::move(sample));
  return samples;
}

// By number. A problem's middle time stands for it, so that one cheating sample says nothing
// about the sizes.
std::map<int64_t, kernelbench::ProblemFile> ProblemsOf(const std::vector<EvaluatedSample>& samples,
                                                       const Campaign& campaign,
                                                       const ImportFile& file) {
  std::map<int64_t, std::vector<double>> times;
  for (const EvaluatedSample& sample : samples) {
    std::vector<double>& own = times[sample.problem];
    if (sample.status == Status::kPassed && sample.stats) own.push_back(sample.stats->mean.value());
  }
  std::vector<TimedProblem> timed;
  for (auto& [number, own] : times) {
    std::ranges::sort(own);
    timed.push_back({ProblemNumbered(campaign.level, number, file.options)});
    if (!own.empty()) timed.back().milliseconds = own[own.size() / 2];
  }
  IdentifyProblems(timed, campaign.dtype, file);
  std::map<int64_t, kernelbench::ProblemFile> problems;
  for (size_t i = 0; const auto& [number, own] : times) problems[number] = timed[i++].problem;
  return problems;
}

std::optional<SourceFile> SourceOf(const EvaluatedSample& sample, int64_t level,
                                   const ImportFile& file) {
  const std::string name = kernelbench::SampleName{level, sample.problem, sample.id}.Text();
  const std::filesystem::path path = file.path.parent_path() / name;
  std::error_code ignored;
  if (!file.Folder() || !std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  file.companions.push_back(path);
  return SourceFile{name, ReadFile(path, kernelbench::kMostModuleBytes)};
}

// All but the digests of its records.
Run SampleRun(const EvaluatedSample& sample, const Campaign& campaign, const ImportFile& file) {
  Run run{
      .provenance = {{"kernelbench-eval", "KernelBench evaluations"}, campaign.host, campaign.name},
      .sample = sample.id,
      .message = sample.message};
  RunSpec& spec = run.spec;
  spec.status = sample.status;
  spec.observed_at = campaign.observed_at;
  spec.source_native = {"kernelbench-eval",
                        fmt::format("{}/level{}", campaign.name, campaign.level),
                        fmt::format("{}/{}/level{}/{}/{}", campaign.host, campaign.name,
                                    campaign.level, sample.problem, sample.id)};
  if (sample.stats) sample.stats->AddTo(spec);
  if (!spec.source_native->metrics) spec.source_native->metrics.emplace();
  // The harness counts a kernel that crashes the GPU as not compiled, which no status tells.
  (*spec.source_native->metrics)["compiled"] = sample.compiled ? 1 : 0;
  // Upstream's scores count it as correct.
  if (sample.failed_when_timed) (*spec.source_native->metrics)["correct_until_timed"] = 1;
  if (sample.status == Status::kPassed || sample.status == Status::kIncorrectNumerical) {
    spec.correctness = {"kernelbench_eval", sample.largest_difference};
  }
  if (sample.status == Status::kIncompleteEvidence) {
    file.sink.Warn(fmt::format("problem {}, sample {}: {}, so it is kept as incomplete_evidence",
                               sample.problem, sample.id, sample.message.value()));
  }
  return run;
}

void AddProblem(const kernelbench::ProblemFile& problem, std::span<const EvaluatedSample> samples,
                const Campaign& campaign, const ImportFile& file) {
  const Record operation = OperationRecord(problem);
  Batch batch{.operations = {operation},
              .workloads = {WorkloadRecord(problem, operation, campaign.dtype)},
              .protocols = {kernelbench::TimingProtocol()},
              .undated = true,
              .corrects_notes = true};
  for (const EvaluatedSample& sample : samples) {
    batch.environments.push_back(HostEnvironment(campaign.host, sample.gpu, file.state));
    std::optional<SourceFile> source = SourceOf(sample, campaign.level, file);
    const std::map<std::string, std::string> labels = campaign.LabelsFor(source);
    batch.implementations.push_back(
        ImplementationOf({.name = fmt::format("{}/{}", campaign.name, sample.id),
                          .project = file.options.Text("project").value_or(campaign.name),
                          .language = "python",
                          .symbol = "ModelNew.forward",
                          .version = fmt::format("sample-{}", sample.id),
                          .source = std::move(source)},
                         operation));
    RunSpec& spec = batch.runs.emplace_back(SampleRun(sample, campaign, file)).spec;
    batch.runs.back().provenance.labels = labels;
    spec.implementation = batch.implementations.back().record.digest;
    spec.workload = batch.workloads.front().digest;
    spec.protocol = kernelbench::TimingProtocol().digest;
    spec.environment = batch.environments.back().digest;
  }
  file.sink.Add(std::move(batch));
}

}  // namespace

bool IsEvaluation(const ImportFile& file) {
  const Json& document = file.content.AsJson();
  return document.is_object() &&
         std::ranges::any_of(document.get_ref<const Json::object_t&>(), [](const auto& member) {
           return ParseInteger(Trim(member.first)) && HasSamples(member.second);
         });
}

void ImportEvaluation(const ImportFile& file) {
  const Campaign campaign = FindCampaign(file);
  std::vector<EvaluatedSample> samples = ReadSamples(file.content.AsJson(), file);
  FillInGpus(samples, file);
  if (!samples.empty()) NoteCampaign(campaign, samples.front().gpu, file);
  for (const auto& [number, problem] : ProblemsOf(samples, campaign, file)) {
    AddProblem(problem, std::ranges::equal_range(samples, number, {}, &EvaluatedSample::problem),
               campaign, file);
  }
}

}  // namespace kerneldb
