#include "query/answers/score.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/text.h"
#include "db/model/facts.h"
#include "db/store/database.h"
#include "db/store/records.h"
#include "db/store/results.h"

namespace kerneldb::query {
namespace {

using store::ProblemRun;

// Says whether a sample and a baseline did the same work, and if not, what to do about it.
class WorkloadMatcher {
 public:
  explicit WorkloadMatcher(const store::Database& database) : database_(database) {}

  // How they differ in sizes or precision, with the remedy. Both are of one numbered problem.
  std::optional<std::string> Difference(const Digest& sample, const Digest& baseline);
  bool HasSizes(const Digest& workload);

 private:
  const WorkloadFacts& FactsOf(const Digest& workload);

  const store::Database& database_;
  std::map<Digest, WorkloadFacts> facts_;
};

std::string PrecisionName(const WorkloadFacts& workload) {
  const bool uses_tf32 = std::ranges::any_of(workload.parameters, [](const auto& parameter) {
    return parameter.name.ends_with("tf32") && parameter.value != 0;
  });
  return workload.dtype.value_or("an unknown precision") + (uses_tf32 ? " with TF32" : "");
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
  if (PrecisionName(a) != PrecisionName(b)) {
    return fmt::format(
        "the campaign's precision is {} and the baseline's {}. Time a baseline in "
        "the same, or import again with the true --dtype",
        PrecisionName(a), PrecisionName(b));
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

// The baseline that a campaign may be scored against, or why there is none.
struct ScoreBaseline {
  std::optional<std::string> refusal;
  std::string hardware;
  std::optional<std::string> host;
  std::map<std::string, store::ProblemRun> runs;  // By problem. Each passed, and has a time.
  std::vector<std::string> cautions;
};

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

// `samples` are those of one campaign on one level.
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

std::vector<ProblemRun> NewestOfEachSample(std::vector<ProblemRun> runs) {
  std::set<std::pair<std::string, int64_t>> seen;
  std::vector<ProblemRun> newest;
  for (ProblemRun& run : runs) {
    if (seen.emplace(run.problem, run.sample.value()).second) newest.push_back(std::move(run));
  }
  return newest;
}

// Returns why that cannot be done, if it cannot.
std::optional<std::string> FailThoseWithoutOwnKernel(std::vector<ProblemRun>& samples) {
  const int64_t unknown = std::ranges::count_if(
      samples, [](const ProblemRun& run) { return run.passed && !run.custom_share; });
  if (unknown > 0) {
    return fmt::format(
        "--custom-only must know what ran, and {} no record of that; time the modules "
        "with `kerneldb run`",
        Count(unknown, "sample has", "samples have"));
  }
  for (ProblemRun& run : samples) run.passed &= run.custom_share > 0;
  return std::nullopt;
}

void CountSample(const ProblemRun& run, bool is_first, ProblemScore& problem) {
  ++problem.samples;
  problem.correct_samples += run.passed ? 1 : 0;
  if (!is_first) return;
  problem.run_id = run.run_id;
  problem.compiled = run.compiled;
  problem.correct = run.passed;
  if (!run.passed || !(run.milliseconds > 0)) return;
  problem.milliseconds = run.milliseconds;
  problem.speedup = problem.baseline_ms / *run.milliseconds;
}

void ScoreProblems(const std::vector<ProblemRun>& samples, const ScoreBaseline& baseline,
                   const ScoreOptions& options, Score& score) {
  std::map<std::string, ProblemScore> problems;
  for (const auto& [name, run] : baseline.runs) {
    problems[name] = {name, run.operation, run.milliseconds.value()};
  }
  // The campaign's lowest id, not each problem's: a lost first sample must not promote the next.
  const int64_t first = std::ranges::min(samples, {}, &ProblemRun::sample).sample.value();
  std::set<std::string> left_out;
  for (const ProblemRun& run : samples) {
    if (const auto problem = problems.find(run.problem); problem != problems.end()) {
      CountSample(run, run.sample == first, problem->second);
    } else {
      left_out.insert(run.problem);
    }
  }
  for (auto& [name, problem] : problems) {
    if (problem.samples > 0 || !options.subset) score.problems.push_back(std::move(problem));
  }
  std::ranges::stable_sort(score.problems, {}, [](const auto& p) { return p.problem.size(); });
  if (!left_out.empty()) {
    score.cautions.push_back(
        fmt::format("{} left out, for want of a baseline time ({}{})",
                    Count(std::ssize(left_out), "evaluated problem is", "evaluated problems are"),
                    *left_out.begin(), left_out.size() > 1 ? ", ..." : ""));
  }
}

Score ScoreCampaign(const store::Database& database, std::vector<ProblemRun> runs,
                    const ScoreOptions& options) {
  std::set<std::string> names;
  for (const ProblemRun& run : runs) names.insert(run.hardware);
  Score score{runs.front().campaign.value(), runs.front().level,
              Join(std::vector(names.begin(), names.end()), " and ")};
  if (names.size() > 1 && !options.allow_other_hardware) {
    score.refusal = fmt::format(
        "its samples ran on {}; choose one with --hardware, or mix them with "
        "--allow-other-hardware",
        score.hardware);
    return score;
  }
  std::vector<ProblemRun> samples = NewestOfEachSample(std::move(runs));
  if (options.custom_only) score.refusal = FailThoseWithoutOwnKernel(samples);
  if (score.refusal) return score;
  ScoreBaseline baseline = ChooseBaseline(database, samples, options);
  score.refusal = baseline.refusal;
  if (score.refusal) return score;
  score.baseline_hardware = baseline.hardware;
  score.baseline_host = baseline.host;
  score.cautions = std::move(baseline.cautions);
  ScoreProblems(samples, baseline, options, score);
  return score;
}

}  // namespace

int64_t Score::Evaluated() const {
  return std::ranges::count_if(problems, [](const ProblemScore& p) { return p.samples > 0; });
}

int64_t Score::Compiled() const {
  return std::ranges::count(problems, true, &ProblemScore::compiled);
}
int64_t Score::Correct() const {
  return std::ranges::count(problems, true, &ProblemScore::correct);
}

double Score::Fast(double p) const {
  // Times have few digits, so a ratio is often exactly p, and must not pass by a rounding error.
  const double bar = p * (1 + 1e-12);
  const auto fast = std::ranges::count_if(problems, [&](auto& one) { return one.speedup > bar; });
  return static_cast<double>(fast) / static_cast<double>(problems.size());
}

std::optional<double> Score::GeomeanSpeedup() const {
  double sum = 0;
  double count = 0;
  for (const ProblemScore& problem : problems) {
    if (!problem.speedup) continue;
    sum += std::log(*problem.speedup);
    ++count;
  }
  return count > 0 ? std::optional(std::exp(sum / count)) : std::nullopt;
}

int64_t Score::LargestK() const {
  int64_t fewest = 0;
  for (const ProblemScore& problem : problems) {
    if (problem.samples > 0 && (fewest == 0 || problem.samples < fewest)) fewest = problem.samples;
  }
  return fewest;
}

double Score::PassAt(int64_t k) const {
  double sum = 0;
  for (const ProblemScore& problem : problems) {
    // C(n - c, k) / C(n, k), as a product that cannot overflow.
    const int64_t wrong = problem.samples - problem.correct_samples;
    double all_wrong = 1;
    for (int64_t drawn = 0; drawn < std::min(k, problem.samples) && all_wrong > 0; ++drawn) {
      all_wrong *=
          static_cast<double>(wrong - drawn) / static_cast<double>(problem.samples - drawn);
    }
    sum += 1 - all_wrong;
  }
  return sum / static_cast<double>(problems.size());
}

std::vector<Score> ScoreCampaigns(const store::Database& database, const Filter& filter,
                                  const ScoreOptions& options) {
  std::map<std::pair<int64_t, std::string>, std::vector<ProblemRun>> campaigns;
  for (ProblemRun& run : store::SelectSamples(database, filter)) {
    std::vector<ProblemRun>& own = campaigns[{run.level, run.campaign.value()}];
    own.push_back(std::move(run));
  }
  std::vector<Score> scores;
  scores.reserve(campaigns.size());
  for (auto& [key, runs] : campaigns) {
    scores.push_back(ScoreCampaign(database, std::move(runs), options));
  }
  return scores;
}

}  // namespace kerneldb::query
