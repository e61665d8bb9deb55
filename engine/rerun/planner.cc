#include "engine/rerun/planner.h"

#include <algorithm>

#include "db/import/kernelbench/module_reader.h"
#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/facts.h"
#include "db/model/text.h"
#include "engine/implementation/compiler.h"
#include "engine/job.h"
#include "engine/operation/catalog.h"
#include "engine/plan.h"
#include "engine/records.h"
#include "engine/request.h"
#include "engine/rerun/recorded.h"
#include "engine/system/shell_words.h"
#include "engine/torch/modules.h"

namespace kerneldb::engine {
namespace {

// The name gives a Python problem's number and family.
std::string ProblemFileName(const Record& operation, const std::string& content) {
  const OperationFacts facts = ReadOperation(operation);
  std::string stem = facts.title;
  if (facts.problem) stem = Split(*facts.problem, '/').back() + '_' + stem;
  std::ranges::replace_if(stem, [](char c) { return c == ' ' || c == '/'; }, '_');
  if (SpecText(operation, "/reference/language") == "python") return stem + ".py";
  return stem + (content.starts_with("\177ELF") ? ".so" : ".cc");
}

// A stored kernel in a temporary folder, under the identity that it had where it came from.
class RestoredImplementation : public Implementation {
 public:
  RestoredImplementation(std::shared_ptr<Implementation> moved, const FullRun& stored)
      : moved_(std::move(moved)), identity_(moved_->identity()) {
    identity_.commit = ReadImplementation(stored.implementation.record).git_commit;
    identity_.flags = RecordedFlags(stored.implementation.record);
  }

  const Identity& identity() const override { return identity_; }
  std::string device_kind() const override { return moved_->device_kind(); }
  Built Build(const Device& device) override { return moved_->Build(device); }

 private:
  std::shared_ptr<Implementation> moved_;
  Identity identity_;
};

std::vector<std::string> FlagsBeyondTheUsual(const StoredSource& source, const std::string& flags) {
  const std::vector<std::string> usual = Compiler::For(source.main(), {}).flags();
  const std::vector<std::string> recorded = SplitWords(flags);
  std::vector<std::string> own = source.include_flags();
  own.insert(own.end(), std::ranges::mismatch(recorded, usual).in1, recorded.end());
  return own;
}

}  // namespace

RerunPlanner::RerunPlanner(Request base, const std::optional<Path>& problems, bool trust_source)
    : base_(std::move(base)),
      trust_source_(trust_source),
      cpu_(ReadEnvironment(EnvironmentRecord(*OpenDevice("cpu", {}), {})).hardware) {
  if (!problems) return;
  std::error_code error;
  for (const auto& file : std::filesystem::recursive_directory_iterator(
           *problems, std::filesystem::directory_options::skip_permission_denied, error)) {
    if (file.path().extension() == ".py" && file.is_regular_file() &&
        file.file_size() <= kernelbench::kMostModuleBytes) {
      problems_.emplace(Digest::Of(ReadBytes(file)), file);
    }
  }
  if (error) throw Error("{}: cannot read this folder: {}", problems->string(), error.message());
}

PlannedRerun RerunPlanner::Plan(const FullRun& stored, const std::optional<std::string>& problem) {
  PlannedRerun planned;
  Request request = base_;
  const WorkloadFacts workload = ReadWorkload(stored.workload);
  const EnvironmentFacts environment = ReadEnvironment(stored.environment);
  request.protocol = RecordedProtocol(stored);
  request.precision = RecordedPrecision(workload);
  if (SpecText(stored.protocol, "/measurement/timer") == kHostTimer) request.device = "cpu";
  if (environment.hardware == cpu_) request.threads = environment.threads;

  ChooseImplementation(stored, request, planned);
  const std::shared_ptr<const Operation> operation =
      ChooseOperation(stored, problem, request, planned);
  for (const auto& [name, value] : RecordedSizes(*operation, workload).values) {
    request.sweeps[name] = {value};
  }
  Job& job = planned.job = engine::Plan(request, operation).at(0);
  if (!planned.is_built_in) {
    job.implementation = std::make_shared<RestoredImplementation>(job.implementation, stored);
  }

  const Digest source = SourceDigest(job.implementation->identity().files);
  planned.has_same_source = source == ReadImplementation(stored.implementation.record).source;
  if (!planned.is_built_in && !planned.has_same_source) {
    throw Error("its source is not all on record");
  }

  const Record here = EnvironmentRecord(*job.device, {});
  job.device = devices_.emplace(here.digest, job.device).first->second;
  planned.on_same_hardware = ReadEnvironment(here).hardware == environment.hardware;
  const std::string cores = fmt::format("/settings/environmentVariables/{}", kCoresVariable);
  const auto had = ParseInteger(SpecText(stored.environment, cores));
  if (planned.on_same_hardware && had > ParseInteger(SpecText(here, cores))) {
    throw Error("it had {}, which is more than may be used here", Count(*had, "core"));
  }
  // KernelBench's hundred samples serve a comparison, and there will be none.
  if (IsFromKernelBench(stored) && !planned.on_same_hardware) job.protocol = {};
  return planned;
}

void RerunPlanner::ChooseImplementation(const FullRun& stored, Request& request,
                                        PlannedRerun& planned) const {
  const kerneldb::Implementation& implementation = stored.implementation;
  const std::string entrant = TitleOf(implementation.record);
  const std::string project = ProjectName(implementation.project);
  const bool is_torch =
      SpecText(implementation.record, "/callable/interface").starts_with("torch_");
  if (is_torch && !TorchModeNamed(entrant)) throw Error("kerneldb does not run {}", entrant);
  planned.is_built_in = is_torch || (project == "kerneldb" &&
                                     (entrant.starts_with("cpu-") || entrant.starts_with("cuda-")));
  if (planned.is_built_in) {
    request.implementations = {entrant};
    return;
  }
  if (implementation.files.empty()) throw Error("its source is not on record");

  const std::string flags = RecordedFlags(implementation.record);
  const StoredSource& source = *planned.sources.emplace_back(
      std::make_shared<StoredSource>(implementation.files, flags, trust_source_));
  request.kernel_options = {.naming = {entrant, project}};
  if (source.main().extension() == ".py") {
    request.modules = {source.main()};
  } else {
    request.kernels = {source.main()};
    request.kernel_options.flags = FlagsBeyondTheUsual(source, flags);
  }
}

// Five KernelBench problems are also built in, with other workloads.
std::shared_ptr<const Operation> RerunPlanner::ChooseOperation(
    const FullRun& stored, const std::optional<std::string>& problem, Request& request,
    PlannedRerun& planned) const {
  const auto own = problems_.find(ProblemDigest(stored.operation).value_or(Digest()));
  for (const auto& built_in : BuiltInOperations()) {
    if (built_in->MakeRecord().digest != stored.operation.digest) continue;
    auto operation = WithPrecision(built_in, request.precision);
    const auto gives_the_workload = [&] {
      const Sizes sizes = RecordedSizes(*operation, ReadWorkload(stored.workload));
      const Workload judged = AsJudged(operation->Instantiate(sizes), request.protocol);
      return WorkloadRecord(operation->description(), stored.operation, judged).digest ==
             stored.workload.digest;
    };
    if (IsFromKernelBench(stored) ? own == problems_.end() : !problem || gives_the_workload()) {
      return operation;
    }
  }

  if (own != problems_.end()) {
    request.problem = own->second;
  } else if (problem) {
    const SourceFile file = {ProblemFileName(stored.operation, *problem), *problem};
    auto source = std::make_shared<StoredSource>(std::span(&file, 1), "", trust_source_);
    request.problem = planned.sources.emplace_back(std::move(source))->main();
  } else if (SpecText(stored.operation, "/reference/language") == "python") {
    throw Error("its problem's file is not on record; give a folder that has it with --problems");
  } else {
    throw Error("its problem's source is not on record as one file; measure it with `run`");
  }
  auto operation = LoadProblem(request, ReadOperation(stored.operation).level);
  if (operation->MakeRecord().digest == stored.operation.digest) return operation;
  throw Error("its problem's file now defines another operation, as it may under another name");
}

}  // namespace kerneldb::engine
