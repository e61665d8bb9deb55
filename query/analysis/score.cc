#include "query/analysis/score.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "db/model/text.h"
#include "db/store/problem_runs.h"
#include "query/analysis/score_baseline.h"

namespace kerneldb::query {
namespace {

using store::ProblemRun;

std::vector<ProblemRun> NewestOfEachSample(std::vector<ProblemRun> runs) {
  std::set<std::pair<std::string, int64_t>> seen;
  std::vector<ProblemRun> newest;
  for (ProblemRun& run : runs) {
    if (seen.emplace(run.problem, run.sample.value()).second) newest.push_back(std::move(run));
  }
  return newest;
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
  const std::vector<ProblemRun> samples = NewestOfEachSample(std::move(runs));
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

std::vector<Score> ScoreCampaigns(const store::Database& database, const store::Filter& filter,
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
