#include "query/answers/score_baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "db/store/records.h"
#include "db/store/results.h"
#include "db/store/same_work.h"

namespace kerneldb::query {

using store::ProblemRun;

std::string WorkloadMatcher::PrecisionOf(const Digest& workload) {
  const WorkloadFacts& facts = FactsOf(workload);
  const bool uses_tf32 = std::ranges::any_of(facts.parameters, [](const auto& parameter) {
    return parameter.name.ends_with("tf32") && parameter.value != 0;
  });
  return facts.dtype.value_or("unknown") + (uses_tf32 ? " with TF32" : "");
}

bool WorkloadMatcher::IsOfIntegers(const Digest& workload) {
  const std::optional<std::string>& dtype = FactsOf(workload).dtype;
  return dtype && !IsFloatingPoint(*dtype);
}

bool WorkloadMatcher::AreTwoSizes(const Digest& a, const Digest& b) {
  return !store::SizesAgree(database_, a, b);
}

bool WorkloadMatcher::AreOfOneDefinition(const Digest& a, const Digest& b) {
  return FactsOf(a).operation == FactsOf(b).operation;
}

std::optional<std::string> WorkloadMatcher::Difference(const Digest& sample,
                                                       const Digest& baseline) {
  if (sample == baseline) return std::nullopt;
  const WorkloadFacts& a = FactsOf(sample);
  const WorkloadFacts& b = FactsOf(baseline);
  if (HasSizes(sample) != HasSizes(baseline)) {
    return fmt::format(
        "the {} sizes are unknown, and may be KernelBench's older ones. Import both with the "
        "--problems that they ran, or with the same --sizes",
        HasSizes(sample) ? "baseline's" : "campaign's");
  }
  if (PrecisionOf(sample) != PrecisionOf(baseline)) {
    return fmt::format(
        "the campaign's precision is {} and the baseline's {}. Time a baseline in "
        "the same, or retract the import and give it the true --dtype",
        PrecisionOf(sample), PrecisionOf(baseline));
  }
  if (!store::SizesAgree(database_, sample, baseline)) {
    return fmt::format(
        "the campaign's sizes ({}) are not the baseline's ({}). Time a baseline on "
        "the same problems",
        a.label, b.label);
  }
  if (HasSizes(sample) && a.operation != b.operation) {
    return "they ran different versions of its module, whose sizes may differ. Import both with "
           "the same --problems";
  }
  return std::nullopt;
}

bool WorkloadMatcher::HasSizes(const Digest& workload) {
  const WorkloadFacts& facts = FactsOf(workload);
  return !facts.tensors.empty() ||
         std::ranges::count(facts.parameters, false, &WorkloadFacts::NamedValue::is_scalar) > 0;
}

const WorkloadFacts& WorkloadMatcher::FactsOf(const Digest& workload) {
  if (const auto known = facts_.find(workload); known != facts_.end()) return known->second;
  return facts_[workload] = ReadWorkload(store::LoadRecord(database_, Kind::kWorkload, workload));
}

namespace {

// The baseline entrant's runs on one machine under one protocol, the preferred first.
using BaselineRuns = std::vector<ProblemRun>;

std::string HardwareOf(const ProblemRun& run) {
  return run.threads ? run.hardware + " with " + Count(*run.threads, "thread") : run.hardware;
}

bool SameHardware(const ProblemRun& a, const ProblemRun& b) {
  return a.hardware == b.hardware && (!a.threads || !b.threads || a.threads == b.threads);
}

std::string ListBaselines(const std::vector<BaselineRuns>& baselines) {
  std::set<std::string> names;
  for (const BaselineRuns& runs : baselines) {
    const ProblemRun& run = runs.front();
    names.insert(fmt::format("{} ({})", run.host.value_or("an unnamed host"), HardwareOf(run)));
  }
  return Join(std::vector(names.begin(), names.end()), ", ");
}

// Machines that measured it as part of the campaign, as shards do, count as one.
std::vector<BaselineRuns> BaselinesAmong(std::vector<ProblemRun> runs, const ProblemRun& sample,
                                         const ScoreOptions& options) {
  const auto is_alongside = [&](const ProblemRun& run) { return run.campaign == sample.campaign; };
  std::ranges::stable_partition(runs, is_alongside);
  using Host = std::optional<std::string>;
  std::map<std::tuple<std::string, std::string, Host>, BaselineRuns> machines;
  std::set<Host> shards;
  for (ProblemRun& run : runs) {
    if (is_alongside(run) && !options.baseline_host) shards.insert(run.host);
    BaselineRuns& machine =
        machines[{HardwareOf(run), run.protocol, shards.contains(run.host) ? Host() : run.host}];
    machine.push_back(std::move(run));
  }
  std::vector<BaselineRuns> baselines;
  for (auto& [key, machine] : machines) {
    std::ranges::stable_partition(machine, is_alongside);
    baselines.push_back(std::move(machine));
  }
  return baselines;
}

// Keeps the baselines that `is_wanted`, if any is, and says whether one was.
template <class Predicate>
bool Narrow(std::vector<BaselineRuns>& baselines, Predicate is_wanted) {
  const auto unwanted = std::ranges::stable_partition(baselines, is_wanted);
  if (unwanted.size() == baselines.size()) return false;
  baselines.erase(unwanted.begin(), unwanted.end());
  return true;
}

bool NarrowToHost(std::vector<BaselineRuns>& baselines, const std::string& wanted) {
  const auto host = [](const BaselineRuns& runs) { return Fold(runs.front().host.value_or("")); };
  if (Narrow(baselines, [&](auto& runs) { return runs.front().host == wanted; })) return true;
  if (Fold(wanted).empty()) return false;  // It would be part of every name.
  return Narrow(baselines, [&](auto& runs) { return host(runs) == Fold(wanted); }) ||
         Narrow(baselines,
                [&](auto& runs) { return host(runs).find(Fold(wanted)) != std::string::npos; });
}

// Gives each of a problem's workloads the time of the first run that fits it. Returns how the runs
// differ from a workload that none fits.
std::optional<std::string> AlignProblem(const std::vector<const ProblemRun*>& runs,
                                        const std::set<Digest>& workloads, WorkloadMatcher& matcher,
                                        ScoreBaseline& baseline) {
  std::map<Digest, double> times;
  const ProblemRun* fitting = nullptr;
  for (const Digest& workload : workloads) {
    const auto found = std::ranges::find_if(
        runs, [&](const ProblemRun* run) { return !matcher.Difference(workload, run->workload); });
    if (found == runs.end()) return matcher.Difference(workload, runs.front()->workload);
    fitting = *found;
    if (fitting->passed && fitting->milliseconds > 0) times[workload] = *fitting->milliseconds;
  }
  if (fitting != nullptr && times.size() == workloads.size()) {
    baseline.milliseconds.merge(times);
    baseline.runs.emplace(fitting->problem, *fitting);
  }
  return std::nullopt;
}

ScoreBaseline Align(const BaselineRuns& runs, const std::vector<ProblemRun>& samples,
                    const std::string& precision, WorkloadMatcher& matcher) {
  std::map<std::string, std::set<Digest>> workloads;
  for (const ProblemRun& sample : samples) workloads[sample.problem].insert(sample.workload);
  std::map<std::string, std::vector<const ProblemRun*>> by_problem;
  for (const ProblemRun& run : runs) by_problem[run.problem].push_back(&run);
  ScoreBaseline baseline{.hardware = runs.front().hardware, .host = runs.front().host};
  std::map<std::string, std::string> differences;
  for (const auto& [problem, own] : by_problem) {
    // A problem that was not evaluated counts if it could have been, in this precision.
    std::set<Digest>& wanted = workloads[problem];
    for (const ProblemRun* run : own) {
      if (wanted.empty() && (matcher.PrecisionOf(run->workload) == precision ||
                             matcher.IsOfIntegers(run->workload))) {
        wanted.insert(run->workload);
      }
    }
    if (const auto difference = AlignProblem(own, wanted, matcher, baseline)) {
      differences[problem] = *difference;
    }
  }
  const std::string name = "the baseline of " + ListBaselines({runs});
  if (!differences.empty()) {
    const auto& [problem, difference] = *differences.begin();
    baseline.refusal = fmt::format("{} differs on {}, such as {}: {}", name,
                                   Count(std::ssize(differences), "problem"), problem, difference);
  } else if (std::ranges::none_of(samples,
                                  [&](auto& s) { return baseline.runs.contains(s.problem); })) {
    baseline.refusal = name + " has no time for any problem that was evaluated";
  }
  return baseline;
}

std::vector<std::string> CautionsOf(const ScoreBaseline& baseline,
                                    const std::vector<ProblemRun>& samples,
                                    WorkloadMatcher& matcher) {
  const ProblemRun& run = baseline.runs.begin()->second;
  std::vector<std::string> cautions;
  const auto other = std::ranges::find_if(samples, [&](auto& s) { return !SameHardware(s, run); });
  if (other != samples.end()) {
    cautions.push_back(
        fmt::format("it ran on {} and the baseline on {}, so the speed-ups compare "
                    "hardware as well as kernels",
                    HardwareOf(*other), HardwareOf(run)));
  } else if (run.hardware == "unknown") {
    cautions.emplace_back("its hardware and the baseline's are unknown, and may differ");
  }
  if (run.protocol != samples.front().protocol) {
    cautions.push_back(fmt::format("it was timed by {} and the baseline by {}",
                                   samples.front().protocol, run.protocol));
  }
  if (std::ranges::any_of(samples, [&](auto& s) {
        return baseline.runs.contains(s.problem) && !matcher.HasSizes(s.workload);
      })) {
    cautions.emplace_back("its problem sizes and the baseline's are unknown, and may differ");
  }
  return cautions;
}

}  // namespace

ScoreBaseline ChooseBaseline(std::vector<ProblemRun> candidates,
                             const std::vector<ProblemRun>& samples, const std::string& precision,
                             const ScoreOptions& options, WorkloadMatcher& matcher) {
  if (!options.baseline) return {};
  const ProblemRun& sample = samples.front();
  std::vector<BaselineRuns> baselines = BaselinesAmong(std::move(candidates), sample, options);
  if (baselines.empty()) {
    const std::string lack = fmt::format(
        "there is no {} baseline for its level; for speed-ups, import one that was timed on {}",
        *options.baseline, sample.hardware);
    return options.needs_baseline ? ScoreBaseline{lack} : ScoreBaseline{.cautions = {lack}};
  }
  if (options.baseline_host && !NarrowToHost(baselines, *options.baseline_host)) {
    return {fmt::format("no baseline is from host '{}'; there are: {}", *options.baseline_host,
                        ListBaselines(baselines))};
  }
  if (!Narrow(baselines, [&](auto& runs) { return SameHardware(runs.front(), sample); }) &&
      !options.allow_other_hardware) {
    return {
        fmt::format("it ran on {}, but the baseline is from other hardware: {}. Import one that "
                    "was timed on the same, or give --allow-other-hardware",
                    HardwareOf(sample), ListBaselines(baselines))};
  }
  if (Narrow(baselines,
             [&](auto& runs) { return !Align(runs, samples, precision, matcher).refusal; })) {
    Narrow(baselines, [&](auto& runs) { return runs.front().campaign == sample.campaign; });
    Narrow(baselines, [&](auto& runs) { return runs.front().protocol == sample.protocol; });
    if (baselines.size() > 1) {
      return {fmt::format("several baselines fit: {}; choose one with --baseline-host",
                          ListBaselines(baselines))};
    }
  }
  ScoreBaseline baseline = Align(baselines.front(), samples, precision, matcher);
  if (!baseline.refusal) baseline.cautions = CautionsOf(baseline, samples, matcher);
  return baseline;
}

}  // namespace kerneldb::query
