#include "engine/plan/rerun.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/units.h"
#include "db/kernelbench/catalog.h"
#include "db/kernelbench/module_reader.h"
#include "db/model/facts.h"
#include "db/model/ranking.h"
#include "db/store/records.h"
#include "engine/build/compiler.h"
#include "engine/measure/records.h"
#include "engine/operation/definition.h"
#include "engine/operation/native.h"
#include "engine/plan/shapes.h"

namespace kerneldb::engine {
namespace {

// These read back what the runner, or an import of KernelBench, wrote into a run's records.

bool IsFromKernelBench(const FullRun& stored) {
  return stored.protocol.digest == kernelbench::TimingProtocol().digest;
}

bool IsFromTrace(const FullRun& stored) {
  return SpecOf<ProtocolSpec>(stored.protocol).family.value_or("").ends_with("bench_trace");
}

// It is the one of ours whose record is the run's. A protocol that only resembles one of ours, as a
// later release's might, would put the new run in another group, and is refused.
Protocol RecordedProtocol(const FullRun& stored) {
  if (IsFromKernelBench(stored)) return {Protocol::kKernelBench};
  const std::string timer = SpecOf<ProtocolSpec>(stored.protocol).timer;
  for (const Protocol protocol : {Protocol{Protocol::kDefault, true},
                                  {Protocol::kDefault, false},
                                  {Protocol::kKernelBench, true},
                                  {Protocol::kKernelBench, true, Protocol::kUpstream}}) {
    if (ProtocolRecord(protocol, timer).digest == stored.protocol.digest) return protocol;
  }
  throw Error("another harness measured it, by a protocol that kerneldb cannot follow");
}

bool IsStoredDefinition(std::string_view problem) {
  const std::string text = DecodeText(std::string(problem), "its problem");
  return Trim(text).starts_with('{');
}

// A problem that chooses its own types was run under --dtype only if a tensor of fp32 is narrower.
Precision RecordedPrecision(const WorkloadFacts& workload, const OperationSpec& operation) {
  if (workload.tensors.empty()) throw Error("its sizes are unknown");
  if (workload.dtype == "fp64" && workload.comparator == "not_asserted") {
    throw Error("it was cast to fp64, which --dtype does not offer");
  }
  std::optional<std::string> dtype = workload.dtype;
  if (operation.reference_language == "cpp") {
    dtype.reset();
    for (const auto* side : {&operation.inputs, &operation.outputs}) {
      for (const auto& [name, shape, declared] : *side) {
        if (declared != "fp32" || !workload.tensors.contains(name)) continue;
        if (workload.tensors.at(name).dtype != declared) dtype = workload.tensors.at(name).dtype;
      }
    }
  }
  return {
      dtype == "fp16" || dtype == "bf16" ? ParseDType(*dtype).value() : DType::kFp32,
      std::ranges::count(workload.parameters, kTf32Scalar, &WorkloadFacts::NamedValue::name) > 0};
}

// An imported workload lists only some sizes, and the others are then the problem's own.
Sizes RecordedSizes(const Operation& operation, const WorkloadFacts& workload) {
  Sizes sizes = PresetSizes(operation.description(), &Parameter::full);
  for (auto& [name, value] : sizes.values) {
    for (const WorkloadFacts::NamedValue& recorded : workload.parameters) {
      if (recorded.name == Identifier(name)) value = recorded.value;
    }
  }
  std::erase_if(sizes.values, [](const auto& each) { return std::isnan(each.second); });
  return sizes;
}

// What a definition's workload had beside its sizes.
trace::WorkloadLine RecordedLine(const Record& workload) {
  const auto spec = SpecOf<WorkloadSpec>(workload);
  for (const auto& [name, tensor] : spec.tensors) {
    if (tensor.generator != kStoredGenerator) continue;
    throw Error("its input {} came from a safetensors file; measure it with `run`", name);
  }
  const CorrectnessPolicy& policy = spec.correctness;
  trace::WorkloadLine line{.tolerance = {policy.maximum_absolute_error.value_or(0),
                                         policy.maximum_relative_error.value_or(0),
                                         policy.required_matched_ratio.value_or(1)}};
  if (spec.scalars.contains(kErrorCapScalar)) {
    line.tolerance.error_cap = spec.scalars.at(kErrorCapScalar).value;
  }
  return line;
}

bool IsPythonProblem(const Record& operation) {
  return SpecOf<OperationSpec>(operation).reference_language == "python";
}

// The name gives a Python problem's number and family.
std::string ProblemFileName(const Record& operation, const std::string& content) {
  const OperationFacts facts = ReadOperation(operation);
  std::string stem = facts.title;
  if (facts.problem) stem = Split(*facts.problem, '/').back() + '_' + stem;
  std::ranges::replace_if(stem, [](char c) { return c == ' ' || c == '/'; }, '_');
  if (IsPythonProblem(operation)) return stem + (IsStoredDefinition(content) ? ".json" : ".py");
  return stem + (content.starts_with("\177ELF") ? ".so" : ".cc");
}

// What an entrant's author chose: its source and flags, but not its compiler's version.
auto AuthoredPart(const Record& implementation) {
  return std::pair(SpecOf<ImplementationSpec>(implementation).tree,
                   ReadImplementation(implementation).flags);
}

// Whether its entrant's newest run of the workload, anywhere, is of other source or flags.
bool IsReplaced(const store::Database& database, const store::Result& original,
                const Record& implementation, const std::string& workload_digest) {
  const Filter alike{.operations = {original.operation},
                     .implementations = {original.implementation}};
  for (const store::Result& run : store::SelectResults(database, store::Listing::kAll, alike)) {
    if (run.entrant_row != original.entrant_row || run.trial || run.retracted ||
        run.workload_digest != workload_digest) {
      continue;
    }
    const Digest newest = Digest::Parse(run.implementation_digest).value();
    return AuthoredPart(store::LoadRecord(database, Kind::kImplementation, newest)) !=
           AuthoredPart(implementation);
  }
  return false;
}

// Names the stored implementation in the request, and writes out its source unless it is built in.
void RequestStored(const Implementation& implementation, Request& request, PlannedRerun& planned) {
  const std::string entrant = TitleOf(implementation.record);
  const std::string project = SpecOf<ProjectSpec>(implementation.project).name;
  const bool is_torch = SpecOf<ImplementationSpec>(implementation.record)
                            .interface.value_or("")
                            .starts_with("torch_");
  if (is_torch && !TorchModeNamed(entrant)) throw Error("kerneldb does not run {}", entrant);
  planned.is_built_in = is_torch || (project == "kerneldb" &&
                                     (entrant.starts_with("cpu-") || entrant.starts_with("cuda-")));
  if (planned.is_built_in) {
    request.implementations = {entrant};
    return;
  }
  if (implementation.files.empty()) {
    throw Error("its source is not on record; give its file to `run`");
  }
  const std::string flags = ReadImplementation(implementation.record).flags.value_or("");
  if (flags.size() > kLongestFlags) {
    throw Error("its flags were too long to be recorded whole; give its file and flags to `run`");
  }
  const StoredSource& source = *planned.sources.emplace_back(
      std::make_shared<StoredSource>(implementation.files, flags, request.trust_source));
  request.name = entrant;
  request.project = project;
  if (source.main().extension() == ".py" || source.main().extension() == ".json") {
    request.modules = {source.main()};
  } else {
    request.kernels = {source.main()};
    request.compiler_flags = source.include_flags();
    Append(request.compiler_flags, Compiler::OwnFlags(source.main(), flags));
  }
}

// Gives the planned job's implementation its stored identity, and decides whether it is a trial.
void RestoreIdentity(const store::Database& database, const Record& implementation,
                     PlannedRerun& planned) {
  const ImplementationFacts facts = ReadImplementation(implementation);
  const store::Result& original = planned.outlook.original;
  std::shared_ptr<Runnable>& runnable = planned.job.implementation;
  planned.has_same_source = SourceDigest(runnable->identity().files) == facts.source;
  planned.outlook.trial = original.trial;
  if (planned.is_built_in) return;
  if (!planned.has_same_source) {
    throw Error("its source is not all on record; give its file to `run`");
  }
  runnable = WithOrigin(runnable, facts.git_commit, facts.flags.value_or(""));
  planned.outlook.trial |= IsReplaced(database, original, implementation, original.workload_digest);
}

std::map<Digest, Path> ProblemsByDigest(const Path& folder) {
  std::map<Digest, Path> problems;
  std::error_code error;
  for (const auto& file : std::filesystem::recursive_directory_iterator(
           folder, std::filesystem::directory_options::skip_permission_denied, error)) {
    if (file.path().extension() == ".py" && file.is_regular_file() &&
        file.file_size() <= kernelbench::kMostModuleBytes) {
      const std::string bytes = ReadFile(file);
      const kernelbench::PinnedProblem* pinned = kernelbench::FindPinnedModule(bytes);
      problems.emplace(pinned != nullptr ? pinned->problem.module->digest : Digest::Of(bytes),
                       file);
      try {
        problems.emplace(SourceDigest(ModuleSources(file)), file);
      } catch (const Error&) {
        continue;  // It imports a file that is too large, and so was never recorded as a problem.
      }
    }
  }
  if (error) throw Error("{}: cannot read this folder: {}", folder.string(), error.message());
  return problems;
}

class RerunPlanner {
 public:
  RerunPlanner(const RerunRequest& request, const store::Database& database, Planner& planner)
      : asked_(request), database_(database), planner_(planner) {
    if (request.problems) problems_ = ProblemsByDigest(*request.problems);
  }

  // Throws an Error that says why the run cannot be repeated here.
  PlannedRerun Plan(const store::Result& original, const FullRun& stored) {
    if (IsFromTrace(stored)) return PlanTrace(original, stored);
    PlannedRerun planned = PlanUnder(RecordedProtocol(stored), original, stored);
    // KernelBench's hundred samples serve a comparison, and there will be none. On a GPU the
    // protocol also decides PyTorch's settings, which are fixed when the job is planned.
    if (IsFromKernelBench(stored) && !planned.outlook.on_same_hardware) {
      if (planned.job.device->kind() != "cpu") planned = PlanUnder({}, original, stored);
      planned.job.protocol = {};
    }
    ShareWorkload(planned);
    return planned;
  }

 private:
  PlannedRerun PlanUnder(const Protocol& protocol, const store::Result& original,
                         const FullRun& stored) {
    PlannedRerun planned{{original}};
    const WorkloadFacts workload = ReadWorkload(stored.workload);
    const EnvironmentFacts environment = ReadEnvironment(stored.environment);
    Request request{.trust_source = asked_.trust_source,
                    .python = asked_.python,
                    .device = asked_.device,
                    .protocol = protocol,
                    .timeout_seconds = asked_.timeout_seconds};
    request.precision = RecordedPrecision(workload, SpecOf<OperationSpec>(stored.operation));
    request.constant_weights = std::ranges::any_of(workload.tensors, [](const auto& tensor) {
      return tensor.second.generator == kConstantGenerator;
    });
    const std::string timer = SpecOf<ProtocolSpec>(stored.protocol).timer;
    if (timer == kHostTimer) request.device = "cpu";
    if (environment.hardware == cpu_) request.threads = environment.threads;
    RequestStored(stored.implementation, request, planned);
    const std::shared_ptr<const Operation> operation = ChooseOperation(stored, request, planned);
    for (const auto& [name, value] : RecordedSizes(*operation, workload).values) {
      request.sweeps[name] = {value};
    }

    planned.job = planner_.Plan(request, operation).at(0);
    planned.job.counts_launches = timer == kEventsWithLaunchesTimer;
    RestoreIdentity(database_, stored.implementation.record, planned);
    CompareMachines(stored, planned);
    return planned;
  }

  std::string TraceFile(const FullRun& stored, const std::string& label) const {
    const auto& labels = stored.run.provenance.labels;
    const auto digest = labels.contains(label) ? Digest::Parse(labels.at(label)) : std::nullopt;
    if (auto content = digest ? store::LoadArtifact(database_, *digest) : std::nullopt) {
      return *content;
    }
    throw Error(
        "its {} is not on record; import the trace together with that, or measure it with `run`",
        label.substr(kArtifactLabelPrefix.size()));
  }

  // No trace says how it was timed, so the solution is measured by the default protocol.
  PlannedRerun PlanTrace(const store::Result& original, const FullRun& stored) {
    PlannedRerun planned{{.original = original, .trial = original.trial}};
    const auto write_out = [&](const char* label, const char* name) {
      const SourceFile file = {name, TraceFile(stored, label)};
      auto source = std::make_shared<StoredSource>(std::span(&file, 1), "", asked_.trust_source);
      return planned.sources.emplace_back(std::move(source))->main();
    };
    Request request{.trust_source = asked_.trust_source,
                    .python = asked_.python,
                    .device = asked_.device,
                    .timeout_seconds = asked_.timeout_seconds};
    request.problem = write_out(trace::kDefinitionLabel, "definition.json");
    request.modules = {write_out(trace::kSolutionLabel, "solution.json")};
    request.project = SpecOf<ProjectSpec>(stored.implementation.project).name;
    const Json workload = ParseJson(TraceFile(stored, trace::kWorkloadLabel), "its workload");
    request.line = trace::ParseWorkloadLine(workload, "its workload");
    if (!request.line) throw Error("its workload on record has no axes");
    if (!request.line->stored.empty() && !asked_.problems) {
      throw Error(
          "its input {} lies in a safetensors file; give the data set's folder with --problems",
          request.line->stored.begin()->first);
    }
    if (asked_.problems) FindStoredInputs(*asked_.problems / "", *request.line);
    const std::shared_ptr<const Operation> operation = planner_.LoadProblem(request);
    operation->Adopt(*request.line);
    planned.job = planner_.Plan(request, operation).at(0);
    CompareMachines(stored, planned);
    ShareWorkload(planned);
    return planned;
  }

  // Jobs sit together only if they have the very same Workload, whose tensors they then share.
  void ShareWorkload(PlannedRerun& planned) {
    Job& job = planned.job;
    const Digest digest = StartBatch(job, {}).workloads.front().digest;
    const PlannedRerun& first =
        first_of_workload_.try_emplace({digest, job.device.get()}, planned).first->second;
    job.operation = first.job.operation;
    job.workload = first.job.workload;
  }

  // Some KernelBench problems are also built in, with other workloads than their files give.
  std::shared_ptr<const Operation> ChooseOperation(const FullRun& stored, Request& request,
                                                   PlannedRerun& planned) const {
    const OperationFacts facts = ReadOperation(stored.operation);
    const auto own = problems_.find(facts.reference.value_or(Digest()));
    const std::optional<std::string> problem =
        facts.reference ? store::LoadArtifact(database_, *facts.reference) : std::nullopt;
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
      auto source = std::make_shared<StoredSource>(std::span(&file, 1), "", asked_.trust_source);
      request.problem = planned.sources.emplace_back(std::move(source))->main();
    } else if (IsPythonProblem(stored.operation) && asked_.problems) {
      throw Error("{} lacks its problem as it was recorded, with the files that it imported",
                  asked_.problems->string());
    } else if (IsPythonProblem(stored.operation)) {
      throw Error("its problem's file is not on record; give a folder that has it with --problems");
    } else {
      throw Error("its problem's source is not on record as one file; measure it with `run`");
    }
    if (IsDefinition(*request.problem)) {
      request.precision.dtype = DType::kFp32;
      request.line = RecordedLine(stored.workload);
    }
    for (const bool is_bytes_alone : {false, true}) {
      auto operation = planner_.LoadProblem(request, {facts.level, is_bytes_alone});
      if (operation->MakeRecord().digest == stored.operation.digest) return operation;
    }
    throw Error("its problem's file now defines another operation, as it may under another name");
  }

  // A campaign stays on one kind of hardware. A host's name is kept where all else about it agrees.
  void CompareMachines(const FullRun& stored, PlannedRerun& planned) {
    std::shared_ptr<Device>& device = planned.job.device;
    device = devices_.emplace(EnvironmentRecord(*device, {}).digest, device).first->second;
    const auto then = SpecOf<EnvironmentSpec>(stored.environment);
    const EnvironmentSpec now = device->Describe();
    const auto cores = [](const EnvironmentSpec& spec) {
      return ParseInteger(spec.Variable(kCoresVariable).value_or(""));
    };
    RerunOutlook& outlook = planned.outlook;
    outlook.on_same_hardware = now.hardware.Name() == then.hardware.Name();
    if (outlook.on_same_hardware && cores(then) > cores(now)) {
      throw Error("it had {}, which is more than may be used here", Count(*cores(then), "core"));
    }

    const Provenance& old = stored.run.provenance;
    const bool is_alike = EnvironmentRecord(*device, old.host).digest == stored.environment.digest;
    outlook.host = !asked_.host && is_alike ? old.host : asked_.host;
    if (outlook.on_same_hardware) planned.campaign = old.campaign;
  }

  const RerunRequest& asked_;
  const store::Database& database_;
  Planner& planner_;
  const std::string cpu_ = OpenCpu({})->Describe().hardware.Name();
  std::map<Digest, Path> problems_;
  std::map<std::pair<Digest, const Device*>, PlannedRerun> first_of_workload_;
  std::map<Digest, std::shared_ptr<Device>> devices_;  // By environment.
};

std::vector<store::Result> ChooseOriginals(const RerunRequest& request,
                                           const store::Database& database) {
  if (request.stale) return store::SelectResults(database, store::Listing::kStale, request.filter);
  Filter filter = request.filter;
  std::vector<store::Result> originals;
  for (const std::string& name : request.runs) {
    filter.run = store::FindRun(database, name).digest();
    if (std::ranges::count(originals, *filter.run, &store::Result::digest) > 0) continue;
    std::ranges::move(store::SelectResults(database, store::Listing::kAll, filter),
                      back_inserter(originals));
  }
  return originals;
}

// Whether `run` could be `ratio` times as slow as another sitting of itself.
bool NoiseExplains(const Run& run, double ratio) {
  if (const auto& interval = run.spec.timing->confidence95) {
    const double nanoseconds = *PrimaryOf(run.spec).value / ratio;
    return interval->front() <= nanoseconds && nanoseconds <= interval->back();
  }
  return std::max(ratio, 1 / ratio) <= 1 + run.seat->drift->fraction;
}

// The attestation's type, and the end of its note's first sentence.
std::pair<const char*, std::string> Finding(const RerunOutlook& outlook, const Run& run,
                                            std::optional<double> nanoseconds) {
  constexpr double kReproducedWithin = 0.05;
  const store::Result& original = outlook.original;
  if (!outlook.on_same_hardware) {
    return {kEnvironmentNote, ", which is other hardware, and says nothing about this result"};
  }
  if (StatusName(run.spec.status) != original.status) {
    return {kCouldNotReproduce, ", where this run has " + original.status};
  }
  if (!nanoseconds || !(original.latency_ms > 0)) return {kReproduced, ", with the same status"};
  const double ratio = *nanoseconds / (*original.latency_ms * 1e6);
  const std::string finding = fmt::format(", {} this run's time", FormatRatio(ratio));
  if (std::abs(ratio - 1) <= kReproducedWithin) return {kReproduced, finding};
  if (NoiseExplains(run, ratio)) {
    return {kEnvironmentNote, finding + ", which the machine's drift could explain"};
  }
  return {ratio > 1 ? kRegressionObserved : kCouldNotReproduce, finding};
}

}  // namespace

std::vector<PlannedRerun> PlanReruns(const RerunRequest& request, const store::Database& database,
                                     Planner& planner) {
  RerunPlanner rerun_planner(request, database, planner);
  std::vector<PlannedRerun> reruns;
  for (const store::Result& original : ChooseOriginals(request, database)) {
    const FullRun stored = store::LoadFullRun(database, original.digest());
    try {
      reruns.push_back(rerun_planner.Plan(original, stored));
    } catch (const Error& error) {
      reruns.push_back({{original, error.what()}});
    }
  }
  return reruns;
}

PlannedRerun PlanRerunInPlaceOf(const Job& job, const store::Result& original, Request request,
                                const store::Database& database, Planner& planner) {
  const Implementation stored = store::LoadFullRun(database, original.digest()).implementation;
  PlannedRerun planned{{.original = original, .on_same_hardware = true}, job};
  RequestStored(stored, request, planned);
  planned.job.implementation = planner.Implementations(*job.operation, request).at(0);
  RestoreIdentity(database, stored.record, planned);
  planned.outlook.trial |=
      !planned.is_built_in && IsReplaced(database, original, stored.record,
                                         StartBatch(job, {}).workloads.front().digest.Text());
  return planned;
}

void Attest(const PlannedRerun& rerun, Batch& batch) {
  const RerunOutlook& outlook = rerun.outlook;
  Run& run = batch.runs.front();
  run.rerun_of = outlook.original.digest();
  if (outlook.on_same_hardware) run.sample = outlook.original.sample;

  const std::optional<double> nanoseconds = PrimaryOf(run.spec).value;
  const auto [type, finding] = Finding(outlook, run, nanoseconds);
  const std::string note = fmt::format(
      "Rerun as {}: {} on {}{}.{}", RunDigest(run.spec).Short(),
      nanoseconds ? FormatDuration(*nanoseconds) : StatusName(run.spec.status),
      ReadEnvironment(batch.environments.front()).hardware, finding,
      rerun.has_same_source ? "" : " It ran this kerneldb's own revision of the source.");
  batch.statements = {{.run = *run.rerun_of,
                       .type = type,
                       .note = Shorten(note, kLongestNote),
                       .measured_ns = nanoseconds,
                       .created_at = run.spec.observed_at}};
}

}  // namespace kerneldb::engine
