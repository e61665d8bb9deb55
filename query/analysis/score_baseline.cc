#include "query/analysis/score_baseline.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "db/model/text.h"
#include "query/analysis/workload_match.h"

namespace kerneldb::query {
namespace {

using store::ProblemRun;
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
  if (std::ranges::none_of(baselines, is_wanted)) return false;
  std::erase_if(baselines, [&](const BaselineRuns& runs) { return !is_wanted(runs); });
  return true;
}

bool NarrowToHost(std::vector<BaselineRuns>& baselines, const std::string& wanted) {
  const auto host = [](const BaselineRuns& runs) { return Fold(runs.front().host.value_or("")); };
  return Narrow(baselines, [&](auto& runs) { return runs.front().host == wanted; }) ||
         Narrow(baselines, [&](auto& runs) { return host(runs) == Fold(wanted); }) ||
         Narrow(baselines,
                [&](auto& runs) { return host(runs).find(Fold(wanted)) != std::string::npos; });
}

// For each problem, the first run that is on the workload of its samples.
ScoreBaseline Align(const BaselineRuns& runs, const std::vector<ProblemRun>& samples,
                    WorkloadMatcher& matcher) {
  std::map<std::string, std::set<Digest>> workloads;
  for (const ProblemRun& sample : samples) workloads[sample.problem].insert(sample.workload);
  ScoreBaseline baseline{.hardware = runs.front().hardware, .host = runs.front().host};
  std::map<std::string, std::string> differences;
  for (const ProblemRun& run : runs) {
    if (baseline.runs.contains(run.problem)) continue;
    std::optional<std::string> difference;
    for (const Digest& workload : workloads[run.problem]) {
      if (!difference) difference = matcher.Difference(workload, run.workload);
    }
    if (difference) {
      differences.emplace(run.problem, *difference);
    } else {
      differences.erase(run.problem);
      baseline.runs.emplace(run.problem, run);
    }
  }
  std::erase_if(baseline.runs, [](const auto& entry) {
    return !entry.second.passed || !(entry.second.milliseconds > 0);
  });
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

ScoreBaseline ChooseBaseline(const store::Database& database,
                             const std::vector<ProblemRun>& samples, const ScoreOptions& options) {
  const ProblemRun& sample = samples.front();
  std::vector<BaselineRuns> baselines = BaselinesAmong(
      store::SelectEntrantRuns(database, options.baseline, sample.level), sample, options);
  if (baselines.empty()) {
    return {fmt::format("there is no {} baseline for its level; import one that was timed on {}",
                        options.baseline, sample.hardware)};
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
  WorkloadMatcher matcher(database);
  if (Narrow(baselines, [&](auto& runs) { return !Align(runs, samples, matcher).refusal; })) {
    Narrow(baselines, [&](auto& runs) { return runs.front().campaign == sample.campaign; });
    Narrow(baselines, [&](auto& runs) { return runs.front().protocol == sample.protocol; });
    if (baselines.size() > 1) {
      return {fmt::format("several baselines fit: {}; choose one with --baseline-host",
                          ListBaselines(baselines))};
    }
  }
  ScoreBaseline baseline = Align(baselines.front(), samples, matcher);
  if (!baseline.refusal) baseline.cautions = CautionsOf(baseline, samples, matcher);
  return baseline;
}

}  // namespace kerneldb::query
