#include "engine/plan/plan.h"

#include <algorithm>
#include <set>

#include "base/containers.h"
#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/text.h"
#include "db/kernelbench/problem.h"
#include "engine/build/compiler.h"
#include "engine/build/runnable.h"
#include "engine/measure/job.h"
#include "engine/operation/definition.h"
#include "engine/operation/native.h"
#include "engine/plan/shapes.h"

namespace kerneldb::engine {
namespace {

std::shared_ptr<Runnable> OwnModel(const Operation& operation, const std::string& mode,
                                   const TorchSetup& torch) {
  if (const auto model = operation.TorchModel()) return TorchImplementation(*model, mode, torch);
  throw UsageError("{} has no Model for {} to run; give your own with --module FILE",
                   operation.description().name, mode);
}

// With no implementation named, they are the built-in ones for the device, else PyTorch eager.
Runnables ChooseBuiltIn(const Operation& operation, const Request& request,
                        const TorchSetup& torch) {
  const std::string& name = operation.description().name;
  const std::optional<Path> folder = operation.BuiltInFolder();
  Runnables all;
  if (folder && request.precision.dtype == DType::kFp32) all = BuiltInImplementations(*folder);
  if (request.implementations.empty()) {
    if (!request.kernels.empty() || !request.modules.empty()) return {};
    if (all.empty() && operation.TorchModel()) return {OwnModel(operation, kTorchModes[0], torch)};
    const std::string kind =
        DeviceKind(request.device ? *request.device : UsualDevice(torch.probes));
    std::erase_if(all, [&](const auto& each) { return each->device_kind() != kind; });
    if (!all.empty()) return all;
    throw UsageError("{} has no built-in {} implementation; give one with --kernel FILE", name,
                     kind);
  }

  std::vector<std::string> names;
  for (const auto& each : all) names.push_back(each->identity().entrant);
  if (operation.TorchModel()) names.insert(names.end(), kTorchModes.begin(), kTorchModes.end());
  Runnables chosen;
  std::set<std::string> modes;
  for (const std::string& wanted : request.implementations) {
    if (const std::optional<std::string> mode = TorchModeNamed(wanted)) {
      if (modes.insert(*mode).second) chosen.push_back(OwnModel(operation, *mode, torch));
      continue;
    }
    const auto found = std::ranges::find(names, Fold(wanted), Fold);
    if (found == names.end()) {
      // A build without the toolkit lacks these altogether.
      if (const auto obstacle = Fold(wanted).starts_with("cuda")
                                    ? WhyUnavailable("cuda", torch.probes)
                                    : std::nullopt) {
        throw MachineError("{}", *obstacle);
      }
      throw UsageError("{} has no implementation '{}' (it has {}){}", name, wanted,
                       names.empty() ? "none" : Join(names, ", "), DidYouMean(wanted, names));
    }
    const auto& built_in = all[found - names.begin()];
    if (std::ranges::count(chosen, built_in) == 0) chosen.push_back(built_in);
  }
  return chosen;
}

// Returns the last `count` folders of a file's path, as "old/src/".
std::string LastFolders(const Path& file, size_t count) {
  const Path folder = AbsoluteFolderOf(file).relative_path();
  const std::vector<std::string> names(folder.begin(), folder.end());
  return Join({names.end() - std::min(count, names.size()), names.end()}, "/") + '/';
}

// Files that would have one name get as few of their folders in front as tell them apart.
void NameByFolders(Runnables& implementations) {
  constexpr size_t kMostFolders = 64;
  std::map<std::pair<std::string, std::string>, std::vector<std::shared_ptr<Runnable>*>> by_name;
  for (auto& each : implementations) {
    const Identity& identity = each->identity();
    if (identity.main) by_name[{identity.project, identity.entrant}].push_back(&each);
  }
  for (const auto& [name, namesakes] : by_name) {
    for (size_t count = 1; namesakes.size() > 1 && count <= kMostFolders; ++count) {
      const auto prefix = [&](const auto* each) {
        return ValidUtf8(LastFolders(*(*each)->identity().main, count));
      };
      std::set<std::string> prefixes;
      for (const auto* each : namesakes) prefixes.insert(prefix(each));
      if (prefixes.size() < namesakes.size()) continue;
      for (auto* each : namesakes) *each = WithEntrant(*each, prefix(each) + name.second);
      break;
    }
  }
}

void RequireDistinctEntrants(const Runnables& implementations) {
  std::set<std::pair<std::string, std::string>> entrants;
  for (const auto& implementation : implementations) {
    const Identity& identity = implementation->identity();
    if (entrants.emplace(identity.project, identity.entrant).second) continue;
    throw UsageError(
        "two kernels would be named '{}', and one would replace the other; run each "
        "with its own --name",
        identity.entrant);
  }
}

// Adds the words that were given for one kernel alone. One file may be given several times, with
// other words, and is then named by them too.
KernelOptions WithOwnWords(KernelOptions options, const Request& request, size_t kernel) {
  constexpr std::string_view kNameFlag = "--name=";
  const Path& file = request.kernels[kernel];
  if (kernel >= request.kernel_words.size()) return options;
  const std::vector<std::string>& words = request.kernel_words[kernel];
  if (std::ranges::count(request.kernels, file) > 1 && !words.empty()) {
    options.naming.entrant =
        fmt::format("{}[{}]", request.name.value_or(file.stem()), Join(words, " "));
  }
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--name" && i + 1 < words.size()) {
      options.naming.entrant = words[++i];
    } else if (words[i].starts_with(kNameFlag)) {
      options.naming.entrant = words[i].substr(kNameFlag.size());
    } else if (IsSourceFile(words[i]) && (i == 0 || words[i - 1] != "-include")) {
      ReadFile(words[i]);  // A missing file is the user's mistake, and no run.
      const Path path = absolute(Path(words[i])).lexically_normal();
      options.flags.push_back(std::string(kSourceFlag) +
                              path.lexically_relative(AbsoluteFolderOf(file)).string());
    } else {
      options.flags.push_back(words[i]);
    }
  }
  if (options.naming.entrant == "") {
    throw UsageError("--kernel {}: its --name is empty", file.string());
  }
  return options;
}

Runnables OwnImplementations(const std::optional<Path>& model, const Request& request,
                             const TorchSetup& torch) {
  const KernelOptions options{{request.name, request.project},
                              request.compiler_flags,
                              request.defines,
                              request.sanitize || !request.under.empty(),
                              request.sanitize};
  Runnables implementations;
  for (size_t i = 0; i < request.kernels.size(); ++i) {
    Append(implementations, KernelImplementations(request.kernels[i],
                                                  WithOwnWords(options, request, i), torch.probes));
  }
  for (const Path& file : request.modules) {
    implementations.push_back(ModuleImplementation(model, file, options.naming, torch));
  }
  return implementations;
}

Runnables ChooseImplementations(const Operation& operation, const Request& request,
                                const TorchSetup& torch) {
  Runnables implementations = ChooseBuiltIn(operation, request, torch);
  Append(implementations, OwnImplementations(operation.TorchModel(), request, torch));
  if (!request.name) NameByFolders(implementations);
  RequireDistinctEntrants(implementations);
  return implementations;
}

// Among several operations, each takes the lists that it has a parameter for.
Sweeps SweepsFor(const Operation& operation, const Operations& all, const Request& request) {
  auto sweeps = request.sweeps;
  std::erase_if(sweeps, [&](const auto& sweep) {
    return !HasParameter(operation, sweep.first) && std::ranges::any_of(all, [&](const auto& each) {
      return HasParameter(*each, sweep.first);
    });
  });
  return sweeps;
}

std::string NameWithSizes(const Operation& operation, const Workload& workload) {
  const Description& about = operation.description();
  return about.name + " with " + FormatSizes(about, workload.sizes);
}

// Returns, for each workload, the values that tell it from the others.
std::vector<std::string> SweptValues(const Description& about,
                                     std::span<const Workload> workloads) {
  std::vector<std::vector<std::string>> parts(workloads.size());
  for (const Parameter& parameter : about.parameters) {
    const auto text = [&](const Workload& each) {
      return FormatSizes({.parameters = {parameter}}, each.sizes);
    };
    if (std::ranges::all_of(workloads,
                            [&](auto& each) { return text(each) == text(workloads[0]); })) {
      continue;
    }
    for (size_t i = 0; i < workloads.size(); ++i) parts[i].push_back(text(workloads[i]));
  }
  std::vector<std::string> swept;
  swept.reserve(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!workloads[i].line.empty()) parts[i].push_back("(" + workloads[i].line + ")");
    swept.push_back(Join(parts[i], " "));
  }
  return swept;
}

void RequireSanitizer(const Job& job) {
  const Identity& identity = job.implementation->identity();
  const bool is_compiled_here =
      identity.main && !identity.is_binary && identity.language != "python";
  if (!job.sanitizes || job.device->kind() != "cpu" || is_compiled_here) return;
  throw UsageError(
      "on the CPU, --sanitize needs a kernel's source, which {} lacks; try --under valgrind",
      identity.entrant);
}

// Whole workloads are dealt out in turn, so that a workload's entrants meet on one machine. Only
// if there are too few to go round is it the jobs.
std::vector<Job> ShareOf(const Shard& shard, const std::vector<Job>& jobs) {
  std::vector<int64_t> workload_of;
  int64_t workloads = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (i == 0 || jobs[i].workload != jobs[i - 1].workload) ++workloads;
    workload_of.push_back(workloads - 1);
  }
  std::vector<Job> share;
  for (int64_t i = 0; i < std::ssize(jobs); ++i) {
    const int64_t turn = workloads >= shard.count ? workload_of[i] : i;
    if (turn % shard.count == shard.number - 1) share.push_back(jobs[i]);
  }
  return share;
}

// What goes wrong in `step` is the problem's fault, unless it is known to be another's.
auto BlamingProblem(const auto& step) try { return step(); } catch (const UsageError&) {
  throw;
} catch (const MachineError&) {
  throw;
} catch (const Error& error) {
  throw ProblemError("{}", error.what());
}

}  // namespace

std::shared_ptr<Device> Resources::Open(const std::string& device, std::optional<int> threads) {
  return devices.Get(std::pair(device, threads),
                     [&] { return OpenDevice(device, threads, probes); });
}

// The devices of one request.
class Planner::Devices {
 public:
  Devices(const Request& request, Resources& resources) : request_(request), resources_(resources) {
    if (request.device) Open(*request.device, request.threads);
  }

  std::shared_ptr<Device> For(const Runnable& implementation, std::optional<int> threads) {
    const std::string kind = implementation.device_kind();
    // Only its user knows for sure what a library needs.
    if (request_.device && DeviceKind(*request_.device) != kind &&
        !implementation.identity().is_binary) {
      throw UsageError("{} runs on {}, not on {}; leave out --device",
                       implementation.identity().entrant, kind, *request_.device);
    }
    return Open(request_.device.value_or(kind), threads);
  }

 private:
  std::shared_ptr<Device> Open(const std::string& name, std::optional<int> threads) {
    std::shared_ptr<Device>& device = open_[{name, threads}];
    if (!device) device = resources_.Open(name, threads);
    return device;
  }

  const Request& request_;
  Resources& resources_;
  std::map<std::pair<std::string, std::optional<int>>, std::shared_ptr<Device>> open_;
};

std::vector<Job> Planner::Plan(const Request& request) {
  Devices devices(request, resources_);
  std::vector<Job> jobs = request.problems ? PlanLevel(request, devices)
                                           : JobsFor(request, ChooseOperations(request), devices);
  for (int64_t position = 0; Job & job : jobs) job.position = position++;
  return ShareOf(request.shard, jobs);
}

std::vector<Prebuild> Planner::PlanBuilds(const Request& request) {
  Devices devices(request, resources_);
  const bool has_model = request.problem && HasPythonReference(*request.problem);
  std::vector<Prebuild> builds;
  for (const auto& each :
       OwnImplementations(has_model ? request.problem : std::nullopt, request, Torch(request))) {
    if (!NeedsCompiler(each->identity())) continue;
    builds.push_back({each, devices.For(*each, request.threads), request.timeout_seconds});
  }
  return builds;
}

std::shared_ptr<const Operation> Planner::LoadProblem(const Request& request,
                                                      ProblemNaming naming) {
  const Path& file = request.problem.value();
  show_("loading " + file.filename().string());
  if (!exists(file)) ReadFile(file);  // This throws, and the request is to blame.
  return BlamingProblem([&] {
    if (!HasPythonReference(file)) {
      return WithPrecision(LoadOperation(file, probes()), request.precision);
    }
    return resources_.python_problems.Load(file, Torch(request), request.size == Request::kSmall,
                                           naming);
  });
}

std::vector<Job> Planner::Plan(const Request& request, std::shared_ptr<const Operation> operation) {
  Devices devices(request, resources_);
  return JobsFor(request, {std::move(operation)}, devices);
}

Runnables Planner::Implementations(const Operation& operation, const Request& request) {
  TorchSetup torch = Torch(request);
  // A reference in C++ cannot follow cuDNN into TF32, and would fail a module that went there.
  torch.cudnn_tf32 &= operation.TorchModel() && !operation.BuiltInFolder();
  return ChooseImplementations(operation, request, torch);
}

TorchSetup Planner::Torch(const Request& request) {
  // A reference is slower than a good kernel, and also runs in float64.
  std::optional<double> problem_seconds;
  if (resources_.limits_problems && request.timeout_seconds) {
    problem_seconds = 10 * std::max(1.0, *request.timeout_seconds);
  }
  return {.probes = probes(),
          .python = request.python,
          .device = request.device,
          .threads = std::ranges::max(request.ThreadCounts()),
          .precision = request.precision,
          .has_constant_weights = request.constant_weights,
          .cudnn_tf32 = request.protocol.kind == Protocol::kKernelBench,
          .follows_upstream = request.protocol.rules == Protocol::kUpstream,
          .servers = resources_.servers,
          .problem_seconds = problem_seconds};
}

namespace {

// A score needs the level. Where neither a flag nor the problem's folder gives it, the name of a
// campaign's sample may: level_1_problem_19_sample_0_kernel.py.
std::optional<int64_t> LevelOfProblem(const Request& request) {
  const std::string folder = AbsoluteFolderOf(*request.problem).filename();
  if (request.level || kernelbench::LevelOfFolder(folder)) return request.level;
  if (!request.campaign || request.modules.size() != 1) return std::nullopt;
  const auto name = kernelbench::SampleName::Parse(request.modules.front().filename().string());
  return name ? std::optional(name->level) : std::nullopt;
}

}  // namespace

Operations Planner::ChooseOperations(const Request& request) {
  Operations operations;
  std::set<std::string> chosen;
  for (const std::string& name : request.operations) {
    auto operation = FindOperation(name);
    if (chosen.insert(operation->description().name).second) {
      operations.push_back(std::move(operation));
    }
  }
  if (operations.empty() && !request.problem) {
    operations =
        request.stored_case ? OperationsFitting(*request.stored_case) : BuiltInOperations();
  }
  for (auto& each : operations) each = WithPrecision(each, request.precision);
  if (request.problem) operations.push_back(LoadProblem(request, {LevelOfProblem(request)}));
  if (operations.size() != 1 && (!request.kernels.empty() || !request.modules.empty() ||
                                 request.stored_case || request.shapes)) {
    throw UsageError("{} is for one operation; name it, or give --problem FILE",
                     request.stored_case       ? "--case"
                     : request.shapes          ? "--shapes"
                     : request.kernels.empty() ? "--module"
                                               : "--kernel");
  }
  return operations;
}

std::vector<Workload> Planner::ChooseWorkloads(const Operation& operation, const Operations& all,
                                               const Request& request) try {
  if (request.stored_case) return {LoadCase(operation, *request.stored_case)};
  const Description& about = operation.description();
  const int64_t free_bytes = CurrentLimits().free_bytes;
  std::vector<Workload> workloads;
  std::set<std::string> remarks;
  const std::vector<AskedWorkload> lines =
      AskedWorkloads(operation, request, SweepsFor(operation, all, request), warn_);
  std::map<decltype(Sizes::values), int> namesakes;
  for (const AskedWorkload& asked : lines) ++namesakes[asked.sizes.values];
  for (const AskedWorkload& asked : lines) {
    show_("preparing " + about.name);
    Workload& workload = workloads.emplace_back(
        BlamingProblem([&] { return operation.InstantiateLine(asked.sizes, asked.line); }));
    if (namesakes[asked.sizes.values] > 1) {
      workload.line = Trim(Split(asked.line.place, ',').back());
    }
    if (!workload.remark.empty() && remarks.insert(workload.remark).second) {
      warn_(about.name + ": " + workload.remark);
    }
    RequireRoom(NameWithSizes(operation, workload), workload.Bytes(), free_bytes);
  }
  return workloads;
} catch (const UsageError&) {
  throw;
} catch (const Error& error) {
  // In a level, a problem that does not run is no reason to give up the others.
  if (!request.problems) throw;
  warn_(fmt::format("skipped {}", error.what()));
  return {};
}

std::vector<Job> Planner::PlanLevel(const Request& request, Devices& devices) {
  const std::map<int64_t, Path> problems = FindProblemFiles(*request.problems, *request.level);
  SampleFiles samples;
  if (request.campaign_folder) samples = FindSampleFiles(*request.campaign_folder, *request.level);
  for (const auto& [number, files] : samples) {
    if (problems.contains(number)) continue;
    warn_(fmt::format("{} has no problem {}, which leaves out {}", request.problems->string(),
                      number, Count(files.size(), "sample")));
  }

  const TorchSetup torch = Torch(request);
  const Python python(torch);  // This throws if PyTorch is missing, which is no problem's fault.
  Operations operations;
  std::map<const Operation*, int64_t> numbers;
  for (const auto& [number, file] : problems) {
    show_("loading " + file.filename().string());
    try {
      operations.push_back(resources_.python_problems.Load(
          file, torch, request.size == Request::kSmall, {request.level}));
      numbers[operations.back().get()] = number;
    } catch (const Error& error) {
      warn_(fmt::format("skipped {}", error.what()));
    }
  }

  const std::string campaign = request.CampaignName().value_or("");
  std::vector<Job> jobs = JobsFor(request, operations, devices, [&](const Operation& operation) {
    Runnables modules;
    for (const auto& [sample, file] : samples[numbers[&operation]]) {
      const Naming naming{fmt::format("{}/{}", campaign, sample),
                          request.project.value_or(campaign), sample};
      modules.push_back(ModuleImplementation(operation.TorchModel(), file, naming, torch));
    }
    return modules;
  });
  // A level is scored against its baselines, so all of it must be timed alike.
  for (Job& job : jobs) job.counts_launches = true;
  if (jobs.empty()) throw Error("{}: none of its problems runs here", request.problems->string());
  return jobs;
}

std::vector<Job> Planner::JobsFor(const Request& request, const Operations& operations,
                                  Devices& devices, const SampleRunnables& samples) {
  std::optional<int64_t> memory_bytes;
  if (request.most_megabytes) memory_bytes = std::min(*request.most_megabytes * 1e6, 0x1p62);
  std::vector<Job> jobs;
  for (const auto& operation : operations) {
    std::vector<Workload> workloads = ChooseWorkloads(*operation, operations, request);
    Runnables implementations = Implementations(*operation, request);
    if (samples) Append(implementations, samples(*operation));
    const std::vector<std::string> swept = SweptValues(operation->description(), workloads);
    for (size_t i = 0; i < workloads.size(); ++i) {
      for (const std::optional<int> threads : request.ThreadCounts()) {
        // Each count has a Workload of its own, and so a sitting and a baseline of its own.
        Job job{.operation = operation,
                .workload = std::make_shared<const Workload>(workloads[i]),
                .protocol = request.protocol,
                .timeout_seconds = request.timeout_seconds,
                .memory_bytes = memory_bytes,
                .swept = swept[i],
                .seed = request.seed,
                .tool = request.under,
                .sanitizes = request.sanitize};
        if (!request.more_threads.empty()) {
          job.swept = Trim(fmt::format("{} threads={}", job.swept, *threads));
        }
        for (const auto& implementation : implementations) {
          job.implementation = implementation;
          job.device = devices.For(*implementation, threads);
          RequireSanitizer(job);
          if (const std::optional<int64_t> free_bytes = job.device->OwnFreeBytes()) {
            RequireRoom(NameWithSizes(*operation, *job.workload), job.workload->Bytes(),
                        *free_bytes, "the GPU's memory");
          }
          jobs.push_back(job);
        }
      }
    }
  }
  return jobs;
}

}  // namespace kerneldb::engine
