#include "query/answers/score.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/containers.h"
#include "base/text.h"
#include "query/answers/score_baseline.h"

namespace kerneldb::query {
namespace {

using store::ProblemRun;

// One revision of a sample, with its newest run at each size.
struct Attempt {
  std::vector<ProblemRun> runs;
  int64_t turn = 0;
  bool is_newest = false;  // Of its sample.
  // The workloads of those runs, and of any under an earlier definition.
  std::vector<Digest> sizes;
  // A failure from before the problem's file was edited, at a size that has not run since.
  std::optional<ProblemRun> old_failure;

  const ProblemRun& any() const { return runs.front(); }
};

// `runs` are the newest first.
std::vector<Attempt> AttemptsAmong(std::vector<ProblemRun> runs, WorkloadMatcher& matcher) {
  std::vector<Attempt> attempts;
  std::map<std::tuple<std::string, int64_t, std::optional<std::string>>, size_t> places;
  std::set<std::pair<std::string, int64_t>> samples;
  for (ProblemRun& run : runs) {
    const auto [place, is_new] =
        places.try_emplace({run.problem, run.sample.value(), run.revision}, attempts.size());
    if (is_new) {
      attempts.push_back({{}, run.turn, samples.emplace(run.problem, *run.sample).second});
    }
    Attempt& attempt = attempts[place->second];
    attempt.turn = std::min(attempt.turn, run.turn);
    // After an edit of the problem's file, its old times are of other work. But a kernel that was
    // wrong at some size must be right there before it counts. An import is simply replaced.
    const bool is_current =
        is_new || matcher.AreOfOneDefinition(attempt.any().workload, run.workload);
    const bool is_at_new_size = std::ranges::all_of(attempt.sizes, [&](const Digest& newer) {
      return matcher.AreTwoSizes(newer, run.workload);
    });
    if (!is_at_new_size) continue;
    attempt.sizes.push_back(run.workload);
    if (is_current) {
      attempt.runs.push_back(std::move(run));
    } else if (!run.passed && !run.source_native) {
      attempt.old_failure = std::move(run);
    }
  }
  return attempts;
}

// Marks as failed each run that passed without a kernel of its own. Returns the reason instead if
// some run has no record of what ran.
std::optional<std::string> FailThoseWithoutOwnKernel(std::vector<Attempt>& attempts) {
  const int64_t unknown = std::ranges::count_if(attempts, [](const Attempt& attempt) {
    return std::ranges::any_of(attempt.runs,
                               [](const auto& run) { return run.passed && !run.custom_share; });
  });
  if (unknown > 0) {
    return fmt::format(
        "--custom-only must know what ran, and {} no record of that; time the modules "
        "with `kerneldb run`",
        Count(unknown, "sample has", "samples have"));
  }
  for (Attempt& attempt : attempts) {
    for (ProblemRun& run : attempt.runs) {
      if (!run.passed || run.custom_share > 0) continue;
      run.passed = false;
      run.status = "no_own_kernel";
    }
  }
  return std::nullopt;
}

// Over several sizes, the times are geometric means, and so the speed-up is one too.
SampleOutcome OutcomeOfAttempt(const Attempt& attempt, const ScoreBaseline& baseline) {
  const auto failed = std::ranges::find(attempt.runs, false, &ProblemRun::passed);
  const ProblemRun& telling = failed != attempt.runs.end() ? *failed
                              : attempt.old_failure        ? *attempt.old_failure
                                                           : attempt.any();
  SampleOutcome outcome{telling.run_id, telling.status,
                        std::ranges::all_of(attempt.runs, &ProblemRun::compiled), telling.passed};
  std::vector<double> own;
  std::vector<double> baselines;
  for (const ProblemRun& run : attempt.runs) {
    if (run.milliseconds > 0) own.push_back(*run.milliseconds);
    const auto time = baseline.milliseconds.find(run.workload);
    if (time != baseline.milliseconds.end()) baselines.push_back(time->second);
  }
  if (!baselines.empty()) outcome.baseline_ms = GeometricMean(baselines).value;
  if (outcome.correct && own.size() == attempt.runs.size()) {
    outcome.milliseconds = GeometricMean(own).value;
  }
  if (outcome.milliseconds && outcome.baseline_ms) {
    outcome.speedup = *outcome.baseline_ms / *outcome.milliseconds;
  }
  return outcome;
}

bool IsBetterOutcome(const SampleOutcome& a, const SampleOutcome& b) {
  const auto merit = [](const SampleOutcome& outcome) {
    return std::tuple(outcome.correct, outcome.compiled, outcome.milliseconds.has_value(),
                      outcome.speedup, -outcome.milliseconds.value_or(0));
  };
  return merit(a) > merit(b);
}

// Those of the campaign, not of each problem: a lost first sample must not promote the next.
std::set<int64_t> FirstSampleNumbers(std::span<const Attempt> attempts, int64_t count) {
  std::set<int64_t> numbers;
  for (const Attempt& attempt : attempts) numbers.insert(attempt.any().sample.value());
  while (std::ssize(numbers) > count) numbers.erase(std::prev(numbers.end()));
  return numbers;
}

// Each problem has the best of its first samples or, if the score has a turn, of all its attempts
// up to that.
void ScoreProblems(std::span<const Attempt> attempts, const ScoreBaseline& baseline,
                   const ScoreOptions& options, Score& score) {
  std::map<std::string, ProblemScore> problems;
  for (const auto& [name, run] : baseline.runs) {
    problems[name] = {name, run.operation, run.milliseconds};
  }
  const std::set<int64_t> first = FirstSampleNumbers(attempts, options.best_of);
  std::set<std::string> evaluated;
  for (const Attempt& attempt : attempts) {
    const ProblemRun& run = attempt.any();
    evaluated.insert(run.problem);
    if (score.has_baseline && !problems.contains(run.problem)) continue;
    ProblemScore& problem =
        problems.try_emplace(run.problem, ProblemScore{run.problem, run.operation}).first->second;
    if (score.turn && attempt.turn > *score.turn) continue;
    const SampleOutcome outcome = OutcomeOfAttempt(attempt, baseline);
    ++problem.samples;
    problem.correct_samples += outcome.correct ? 1 : 0;
    if (!score.turn && !first.contains(*run.sample)) continue;
    if (!problem.counted || IsBetterOutcome(outcome, *problem.counted)) problem.counted = outcome;
    if (problem.counted->baseline_ms) problem.baseline_ms = problem.counted->baseline_ms;
  }
  for (const std::string& name : evaluated) {
    if (!problems.contains(name)) score.left_out.push_back(name);
  }
  for (auto& [name, problem] : problems) {
    if (evaluated.contains(name) || !options.subset) score.problems.push_back(std::move(problem));
  }
  SortBy(score.problems, [](const ProblemScore& problem) { return NaturalKey(problem.problem); });
}

class Scorer {
 public:
  Scorer(const store::Database& database, const Filter& filter, const ScoreOptions& options)
      : database_(database), filter_(filter), options_(options), matcher_(database) {}

  std::vector<Score> ScoreAll() {
    std::vector<Score> scores;
    for (auto& [key, runs] : SamplesByRow()) {
      const auto& [level, campaign, rules, dtype] = key;
      Append(scores, ScoreRow({campaign, level, dtype, rules}, std::move(runs)));
    }
    return scores;
  }

 private:
  using RowKey = std::tuple<int64_t, std::string, std::string, std::string>;

  // A problem of integers is the same in every precision, and so belongs to the row of each.
  std::map<RowKey, std::vector<ProblemRun>> SamplesByRow() {
    const std::vector<ProblemRun> runs = store::SelectSamples(database_, filter_);
    const auto key_of = [](const ProblemRun& run, const std::string& precision) {
      const bool is_upstreams =
          run.source_native || run.protocol.find("-rules-") != std::string::npos;
      return RowKey(run.level, run.campaign.value(), is_upstreams ? "kernelbench" : "kerneldb",
                    precision);
    };
    std::map<RowKey, std::set<std::string>> precisions;
    for (const ProblemRun& run : runs) {
      if (!matcher_.IsOfIntegers(run.workload)) {
        precisions[key_of(run, "")].insert(matcher_.PrecisionOf(run.workload));
      }
      turns_[*run.campaign] = std::max(turns_[*run.campaign], run.turn);
    }
    std::map<RowKey, std::vector<ProblemRun>> rows;
    for (const ProblemRun& run : runs) {
      const std::set<std::string>& all = precisions[key_of(run, "")];
      const std::set<std::string> own = {matcher_.PrecisionOf(run.workload)};
      for (const std::string& precision :
           matcher_.IsOfIntegers(run.workload) && !all.empty() ? all : own) {
        rows[key_of(run, precision)].push_back(run);
      }
    }
    return rows;
  }

  // Returns one score, or one for each turn.
  std::vector<Score> ScoreRow(Score score, std::vector<ProblemRun> runs) {
    std::set<std::string> names;
    for (const ProblemRun& run : runs) names.insert(run.hardware);
    score.hardware = Join(std::vector(names.begin(), names.end()), " and ");
    std::vector<Attempt> attempts = AttemptsAmong(std::move(runs), matcher_);
    if (!options_.by_turn) {
      std::erase_if(attempts, [](const Attempt& attempt) { return !attempt.is_newest; });
    }
    if (names.size() > 1 && !options_.allow_other_hardware) {
      score.refusal = fmt::format(
          "its samples ran on {}; choose one with --hardware, or mix them with "
          "--allow-other-hardware",
          score.hardware);
    } else if (options_.custom_only) {
      score.refusal = FailThoseWithoutOwnKernel(attempts);
    }
    if (score.refusal) return {score};

    std::vector<ProblemRun> samples;
    for (const Attempt& attempt : attempts) Append(samples, attempt.runs);
    const ScoreBaseline baseline =
        ChooseBaseline(BaselineRunsFor(samples), samples, score.dtype, options_, matcher_);
    score.refusal = baseline.refusal;
    if (score.refusal) return {score};
    score.has_baseline = !baseline.runs.empty();
    score.baseline_hardware = baseline.hardware;
    score.baseline_host = baseline.host;
    score.cautions = baseline.cautions;

    SortBy(attempts,
           [](const Attempt& attempt) { return std::pair(attempt.any().sample, attempt.turn); });
    std::vector<Score> scores(options_.by_turn ? turns_.at(score.campaign) : 1, score);
    for (int64_t turn = 0; Score & each : scores) {
      if (options_.by_turn) each.turn = ++turn;
      ScoreProblems(attempts, baseline, options_, each);
    }
    return scores;
  }

  // A problem that was not evaluated counts only if the filter asks for it. The others keep all
  // their baselines, because an imported one may not name every size.
  std::vector<ProblemRun> BaselineRunsFor(const std::vector<ProblemRun>& samples) {
    if (!options_.baseline) return {};
    const int64_t level = samples.front().level;
    const auto select = [&](const std::vector<SizeCondition>& sizes) {
      return store::SelectEntrantRuns(database_, *options_.baseline, level,
                                      {.operations = filter_.operations, .sizes = sizes});
    };
    if (!baseline_runs_.contains(level)) baseline_runs_[level] = select({});
    std::vector<ProblemRun> runs = baseline_runs_[level];
    if (filter_.sizes.empty()) return runs;
    std::set<std::string> wanted;
    for (const ProblemRun& run : samples) wanted.insert(run.problem);
    for (const ProblemRun& run : select(filter_.sizes)) wanted.insert(run.problem);
    std::erase_if(runs, [&](const ProblemRun& run) { return !wanted.contains(run.problem); });
    return runs;
  }

  const store::Database& database_;
  const Filter& filter_;
  const ScoreOptions& options_;
  WorkloadMatcher matcher_;
  std::map<std::string, int64_t> turns_;  // The last of each campaign.
  std::map<int64_t, std::vector<ProblemRun>> baseline_runs_;
};

// A sum that lacked a level, or mixed machines, would pass for the whole.
std::optional<Score> SumOfLevels(std::span<const Score* const> levels) {
  const Score& first = *levels.front();
  Score sum = first;
  sum.level.reset();
  sum.cautions.clear();
  for (const Score* level : levels.subspan(1)) {
    if (level->refusal || level->has_baseline != first.has_baseline ||
        level->hardware != first.hardware || level->baseline_hardware != first.baseline_hardware) {
      return std::nullopt;
    }
    if (level->baseline_host != sum.baseline_host) sum.baseline_host.reset();
    Append(sum.problems, level->problems);
  }
  return levels.size() > 1 && !first.refusal ? std::optional(sum) : std::nullopt;
}

}  // namespace

int64_t Score::Evaluated() const {
  return std::ranges::count_if(problems, [](const ProblemScore& p) { return p.samples > 0; });
}

int64_t Score::Compiled() const {
  return std::ranges::count_if(problems,
                               [](const auto& p) { return p.counted && p.counted->compiled; });
}

int64_t Score::Correct() const {
  return std::ranges::count_if(problems,
                               [](const auto& p) { return p.counted && p.counted->correct; });
}

std::map<std::string, int64_t> Score::Failures() const {
  std::map<std::string, int64_t> failures;
  for (const ProblemScore& problem : problems) {
    if (problem.samples == 0 || (problem.counted && problem.counted->correct)) continue;
    ++failures[problem.counted ? problem.counted->status : "missing"];
  }
  return failures;
}

std::optional<Estimate> Score::Fast(double p) const {
  if (!has_baseline && p > 0) return std::nullopt;
  // Times have few digits, so a ratio is often exactly p, and must not pass by a rounding error.
  const double bar = p * (1 + 1e-12);
  const double fast = std::ranges::count_if(problems, [&](const ProblemScore& one) {
    return one.counted && one.counted->milliseconds && (p == 0 || one.counted->speedup > bar);
  });
  return ShareOf(fast / problems.size(), problems.size());
}

std::vector<double> Score::Speedups() const {
  std::vector<double> speedups;
  for (const ProblemScore& problem : problems) {
    if (problem.counted && problem.counted->speedup) speedups.push_back(*problem.counted->speedup);
  }
  return speedups;
}

std::optional<Estimate> Score::GeomeanSpeedup() const {
  const std::vector<double> speedups = Speedups();
  return speedups.empty() ? std::nullopt : std::optional(GeometricMean(speedups));
}

int64_t Score::LargestK() const {
  int64_t fewest = 0;
  for (const ProblemScore& problem : problems) {
    if (problem.samples > 0 && (fewest == 0 || problem.samples < fewest)) fewest = problem.samples;
  }
  return fewest;
}

Estimate Score::PassAt(int64_t k) const {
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
  return ShareOf(sum / problems.size(), problems.size());
}

std::vector<Score> ScoreCampaigns(const store::Database& database, const Filter& filter,
                                  const ScoreOptions& options) {
  return Scorer(database, filter, options).ScoreAll();
}

std::vector<Score> SumsOverLevels(std::span<const Score> scores) {
  std::map<std::tuple<std::string, std::string, std::string>,
           std::map<std::optional<int64_t>, std::vector<const Score*>>>
      rows;
  for (const Score& score : scores) {
    rows[{score.campaign, score.rules, score.dtype}][score.turn].push_back(&score);
  }
  std::vector<Score> sums;
  for (const auto& [key, turns] : rows) {
    if (turns.size() > 1 && turns.contains(std::nullopt)) continue;  // A level was refused.
    for (const auto& [turn, levels] : turns) {
      if (std::optional<Score> sum = SumOfLevels(levels)) sums.push_back(std::move(*sum));
    }
  }
  return sums;
}

}  // namespace kerneldb::query
