#include "db/import/kernelbench/evaluation.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "db/import/entrant.h"
#include "db/import/kernelbench/assumptions.h"
#include "db/import/kernelbench/module_reader.h"
#include "db/import/kernelbench/samples.h"
#include "db/import/kernelbench/sizes.h"
#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/text.h"

namespace kerneldb::kernelbench {
namespace {

// What the file itself does not say.
struct Campaign {
  int64_t level = 0;
  std::string name;
  std::string host;
  Time observed_at;
  std::string dtype;
};

// The levels of the samples' sources that lie beside the file.
std::set<int64_t> LevelsBeside(const ImportFile& file) {
  std::set<int64_t> levels;
  if (!file.Folder()) return levels;
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::absolute(file.path).parent_path();
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::vector<std::string> words = Split(entry.path().filename().string(), '_');
    if (words.size() != 7 || words[0] != "level" || words[6] != "kernel.py") continue;
    if (const auto level = ParseInteger(words[1])) levels.insert(*level);
  }
  return levels;
}

int64_t LevelOf(const ImportFile& file) {
  const std::set<int64_t> beside = LevelsBeside(file);
  const std::string hint =
      beside.empty() ? ""
                     : fmt::format(" (the sources beside it are of level {})", *beside.begin());
  const std::optional<int64_t> level = file.options.level;
  if (!level) {
    throw UsageError("{}: evaluation results do not name their level; give it with --level{}",
                     file.Name(), hint);
  }
  if (!beside.empty() && !beside.contains(*level)) {
    throw Error("{}: --level {} does not fit{}; import each level's results apart", file.Name(),
                *level, hint);
  }
  return *level;
}

std::string CampaignName(const ImportFile& file) {
  if (file.options.campaign) return *file.options.campaign;
  const std::optional<std::string> folder = file.Folder();
  if (!folder) throw UsageError("{}: give the evaluation a name with --campaign", file.Name());
  file.sink.Assume({"campaign", *folder, "the folder's name", "--campaign"});
  return *folder;
}

// By number. A problem's middle time stands for it, so that one cheating sample says nothing
// about the sizes.
std::map<int64_t, Problem> ProblemsOf(const std::vector<Sample>& samples, int64_t level,
                                      const ImportFile& file) {
  std::map<int64_t, std::vector<double>> times;
  for (const Sample& sample : samples) {
    std::vector<double>& own = times[sample.problem];
    if (sample.status == Status::kPassed && sample.stats) own.push_back(sample.stats->mean.value());
  }
  std::vector<TimedProblem> timed;
  for (auto& [number, own] : times) {
    std::ranges::sort(own);
    timed.push_back({ProblemNumbered(level, number, file.options)});
    if (!own.empty()) timed.back().milliseconds = own[own.size() / 2];
  }
  IdentifyProblems(timed, file);
  std::map<int64_t, Problem> problems;
  for (size_t i = 0; const auto& [number, own] : times) problems[number] = timed[i++].problem;
  return problems;
}

std::optional<SourceFile> SourceOf(const Sample& sample, int64_t level, const ImportFile& file) {
  const std::string name =
      fmt::format("level_{}_problem_{}_sample_{}_kernel.py", level, sample.problem, sample.id);
  const std::filesystem::path path = file.path.parent_path() / name;
  std::error_code ignored;
  if (!file.Folder() || !std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  file.companions.push_back(path);
  return SourceFile{name, ReadBytes(path, kMostModuleBytes)};
}

// All but the digests of its records.
Run SampleRun(const Sample& sample, const Campaign& campaign, const ImportFile& file) {
  Run run{.provenance = {{"kernelbench-eval", "KernelBench evaluations"},
                         campaign.host,
                         campaign.name,
                         file.options.labels},
          .sample = sample.id,
          .message = sample.message,
          .trial = file.options.trial};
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
  if (sample.status == Status::kPassed || sample.status == Status::kIncorrectNumerical) {
    spec.correctness = {"kernelbench_eval", sample.largest_difference};
  }
  if (sample.status == Status::kIncompleteEvidence) {
    file.sink.Warn(fmt::format("problem {}, sample {}: {}, so it is kept as incomplete_evidence",
                               sample.problem, sample.id, sample.message.value()));
  }
  return run;
}

void AddProblem(const Problem& problem, std::span<const Sample> samples, const Campaign& campaign,
                const ImportFile& file) {
  const Record operation = OperationRecord(problem);
  Batch batch{.operations = {operation},
              .workloads = {WorkloadRecord(problem, operation, campaign.dtype)},
              .protocols = {TimingProtocol()},
              .undated = true};
  for (const Sample& sample : samples) {
    batch.environments.push_back(HostEnvironment(campaign.host, sample.gpu));
    std::optional<SourceFile> source = SourceOf(sample, campaign.level, file);
    batch.implementations.push_back(
        ImplementationOf({.name = fmt::format("{}/{}", campaign.name, sample.id),
                          .project = file.options.project.value_or(campaign.name),
                          .language = "python",
                          .symbol = "ModelNew.forward",
                          .version = fmt::format("sample-{}", sample.id),
                          .source = std::move(source)},
                         operation));
    RunSpec& spec = batch.runs.emplace_back(SampleRun(sample, campaign, file)).spec;
    spec.implementation = batch.implementations.back().record.digest;
    spec.workload = batch.workloads.front().digest;
    spec.protocol = TimingProtocol().digest;
    spec.environment = batch.environments.back().digest;
  }
  file.sink.Add(std::move(batch));
}

}  // namespace

bool IsEvaluation(const Json& document) {
  return document.is_object() &&
         std::ranges::any_of(document.get_ref<const Json::object_t&>(), [](const auto& member) {
           return ParseInteger(Trim(member.first)) && HasSamples(member.second);
         });
}

void ImportEvaluation(const Json& document, const ImportFile& file) {
  const Campaign campaign{LevelOf(file), CampaignName(file), file.Host(), file.ObservedAt(),
                          PrecisionOf(file)};
  std::vector<Sample> samples = ReadSamples(document, file);
  FillInGpus(samples, file);
  for (const auto& [number, problem] : ProblemsOf(samples, campaign.level, file)) {
    AddProblem(problem, std::ranges::equal_range(samples, number, {}, &Sample::problem), campaign,
               file);
  }
}

}  // namespace kerneldb::kernelbench
