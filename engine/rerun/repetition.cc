#include "engine/rerun/repetition.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "db/import/kernelbench/harness.h"
#include "db/import/kernelbench/module_reader.h"
#include "db/import/text_file.h"
#include "db/model/error.h"
#include "db/model/facts.h"
#include "db/model/text.h"
#include "engine/implementation/compiler.h"
#include "engine/implementation/sources.h"
#include "engine/records.h"
#include "engine/runner.h"
#include "engine/torch/modules.h"

namespace kerneldb::engine {
namespace {

// "" where the spec has no text there.
std::string SpecText(const Record& record, const std::string& pointer) {
  const Json spec = Json::parse(record.spec);
  const Json::json_pointer place(pointer);
  return spec.contains(place) && spec[place].is_string() ? spec[place].get<std::string>() : "";
}

std::string RecordedFlags(const Record& implementation) {
  return SpecText(implementation, "/buildVariants/0/install/command");
}

bool IsFromKernelBench(const FullRun& stored) {
  return stored.protocol.digest == kernelbench::TimingProtocol().digest;
}

Protocol RecordedProtocol(const FullRun& stored) {
  if (!IsFromKernelBench(stored) && SpecText(stored.protocol, "/harness/name") != "kerneldb") {
    throw Error("another harness measured it, by a protocol that kerneldb cannot follow");
  }
  const std::string family = SpecText(stored.protocol, "/comparability/family");
  const auto says = [&](const char* word) { return family.find(word) != std::string::npos; };
  return {says("kernelbench") ? Protocol::kKernelBench : Protocol::kDefault, !says("warm")};
}

Precision RecordedPrecision(const WorkloadFacts& workload) {
  if (workload.tensors.empty()) throw Error("its sizes are unknown");
  if (workload.dtype == "fp64" && workload.comparator == "not_asserted") {
    throw Error("it was cast to fp64, which --dtype does not offer");
  }
  const bool is_half = workload.dtype == "fp16" || workload.dtype == "bf16";
  return {
      is_half ? ParseDType(*workload.dtype).value() : DType::kFp32,
      std::ranges::count(workload.parameters, kTf32Scalar, &WorkloadFacts::Parameter::name) > 0};
}

// An imported workload lists only some, and the others are then the problem's own.
Sizes RecordedSizes(const Operation& operation, const WorkloadFacts& workload) {
  Sizes sizes = PresetSizes(operation.description(), &Parameter::full);
  for (auto& [name, value] : sizes.values) {
    for (const WorkloadFacts::Parameter& recorded : workload.parameters) {
      if (recorded.name == Identifier(name)) value = recorded.value;
    }
  }
  return sizes;
}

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
class RestoredCandidate : public Candidate {
 public:
  RestoredCandidate(std::shared_ptr<Candidate> moved, const FullRun& stored)
      : moved_(std::move(moved)), identity_(moved_->identity()) {
    identity_.commit = ReadImplementation(stored.implementation.record).git_commit;
    identity_.flags = RecordedFlags(stored.implementation.record);
  }

  const Identity& identity() const override { return identity_; }
  std::string device_kind() const override { return moved_->device_kind(); }
  Built Build(const Device& device) override { return moved_->Build(device); }

 private:
  std::shared_ptr<Candidate> moved_;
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

Repeater::Repeater(Request base, const std::optional<Path>& problems, bool trust_source)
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

Repetition Repeater::Plan(const FullRun& stored, const std::optional<std::string>& problem) {
  Repetition repetition{base_};
  Request& request = repetition.request;
  const WorkloadFacts workload = ReadWorkload(stored.workload);
  const EnvironmentFacts machine = ReadEnvironment(stored.environment);
  request.protocol = RecordedProtocol(stored);
  request.precision = RecordedPrecision(workload);
  if (SpecText(stored.protocol, "/measurement/timer") == kHostTimer) request.device = "cpu";
  if (machine.hardware == cpu_) request.threads = machine.threads;

  ChooseImplementation(stored, repetition);
  const bool is_stored = !repetition.sources.empty();
  const std::shared_ptr<const Operation> operation = ChooseOperation(stored, problem, repetition);
  for (const auto& [name, value] : RecordedSizes(*operation, workload).values) {
    request.sweeps[name] = {value};
  }
  Job& job = repetition.job = engine::Plan(request, operation).at(0);
  if (is_stored) job.candidate = std::make_shared<RestoredCandidate>(job.candidate, stored);

  const Digest source = SourceDigest(job.candidate->identity().files);
  repetition.has_same_source = source == ReadImplementation(stored.implementation.record).source;
  if (is_stored && !repetition.has_same_source) throw Error("its source is not all on record");

  const Record here = EnvironmentRecord(*job.device, {});
  job.device = devices_.emplace(here.digest, job.device).first->second;
  repetition.on_same_hardware = ReadEnvironment(here).hardware == machine.hardware;
  const std::string cores = "/settings/environmentVariables/KERNELDB_CORES";
  const auto had = ParseInteger(SpecText(stored.environment, cores));
  if (repetition.on_same_hardware && had > ParseInteger(SpecText(here, cores))) {
    throw Error("it had {}, which is more than may be used here", Count(*had, "core"));
  }
  // KernelBench's hundred trials serve a comparison, and there will be none.
  if (IsFromKernelBench(stored) && !repetition.on_same_hardware) request.protocol = {};
  return repetition;
}

void Repeater::ChooseImplementation(const FullRun& stored, Repetition& repetition) const {
  const Implementation& implementation = stored.implementation;
  const std::string entrant = TitleOf(implementation.record);
  const std::string project = ProjectName(implementation.project);
  Request& request = repetition.request;
  if (SpecText(implementation.record, "/callable/interface").starts_with("torch_")) {
    if (!TorchModeNamed(entrant)) throw Error("kerneldb does not run {}", entrant);
    request.implementations = {entrant};
    return;
  }
  if (project == "kerneldb" && (entrant.starts_with("cpu-") || entrant.starts_with("cuda-"))) {
    request.implementations = {entrant};
    return;
  }
  if (implementation.files.empty()) throw Error("its source is not on record");

  const std::string flags = RecordedFlags(implementation.record);
  const StoredSource& source = *repetition.sources.emplace_back(
      std::make_shared<StoredSource>(implementation.files, flags, trust_source_));
  request.kernel_options = {entrant, project};
  if (source.main().extension() == ".py") {
    request.modules = {source.main()};
  } else {
    request.kernels = {source.main()};
    request.kernel_options.flags = FlagsBeyondTheUsual(source, flags);
  }
}

// Five KernelBench problems are also built in, with other workloads.
std::shared_ptr<const Operation> Repeater::ChooseOperation(
    const FullRun& stored, const std::optional<std::string>& problem,
    Repetition& repetition) const {
  Request& request = repetition.request;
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
    request.problem = repetition.sources.emplace_back(std::move(source))->main();
  } else if (SpecText(stored.operation, "/reference/language") == "python") {
    throw Error("its problem's file is not on record; give a folder that has it with --problems");
  } else {
    throw Error("its problem's source is not on record as one file; measure it with `run`");
  }
  auto operation = LoadProblem(request, ReadOperation(stored.operation).level);
  if (operation->MakeRecord().digest == stored.operation.digest) return operation;
  throw Error("its problem's file now defines another operation, as it may under another name");
}

std::optional<Digest> ProblemDigest(const Record& operation) {
  return Digest::Parse(SpecText(operation, "/reference/artifact/digest"));
}

std::string AuthoredPart(const Record& implementation) {
  return SpecText(implementation, "/projectRevision/treeDigest") + RecordedFlags(implementation);
}

}  // namespace kerneldb::engine
