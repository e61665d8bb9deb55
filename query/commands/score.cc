#include "query/analysis/score.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/import/kernelbench/mode.h"
#include "db/model/error.h"
#include "db/model/quantity.h"
#include "db/model/text.h"
#include "db/model/vectors.h"
#include "query/analysis/score_table.h"
#include "query/cli/filters.h"
#include "query/cli/invocation.h"
#include "query/output/terminal.h"

namespace kerneldb::query {
namespace {

std::string ScoreTitle(const Score& score) {
  return fmt::format("{}, level {}", score.campaign, score.level);
}

void PrintScoreNotes(const Score& score) {
  constexpr double kSuspiciousSpeedup = 10;
  const std::string title = ScoreTitle(score);
  if (const int64_t missing = std::ssize(score.problems) - score.Evaluated(); missing > 0) {
    Note(fmt::format("{}: {} as failed; --subset leaves them out", title,
                     Count(missing, "problem was not evaluated, and counts",
                           "problems were not evaluated, and count")));
  }
  for (const std::string& caution : score.cautions) Warn(fmt::format("{}: {}", title, caution));
  std::string suspicious;
  for (const ProblemScore& p : score.problems) {
    if (!(p.speedup > kSuspiciousSpeedup)) continue;
    suspicious += fmt::format("\n  {}  {:>6}  {} {}", p.run_id.value(), FormatRatio(*p.speedup),
                              p.problem, p.operation);
  }
  if (suspicious.empty()) return;
  Warn(fmt::format(
      "{}: speed-ups above {}× are worth a look, since a kernel may be skipping work:{}", title,
      kSuspiciousSpeedup, suspicious));
}

std::vector<Score> SelectScores(const Invocation& invocation, const ScoreOptions& options) {
  store::Filter filter = ReadFilter(invocation);
  Append(filter.campaigns, invocation.operands());
  const std::optional<int64_t> level = invocation.Integer("level", 0);
  std::vector<Score> scores = ScoreCampaigns(invocation.OpenDatabase(), filter, options);
  std::erase_if(scores, [&](const Score& score) { return level && score.level != level; });
  if (scores.empty()) {
    throw Error(
        "there are no samples to score; add some with `kerneldb import eval_results.json "
        "--level N`, or loosen the filters");
  }
  return scores;
}

Exit ScoreCommand(const Invocation& invocation) {
  const ScoreOptions options{
      kernelbench::ModeNamed(invocation.Text("baseline").value_or("torch")).entrant,
      invocation.Text("baseline-host"), invocation.Has("subset"),
      invocation.Has("allow-other-hardware")};
  std::vector<Score> scores = SelectScores(invocation, options);
  const auto rest =
      std::ranges::stable_partition(scores, [](const Score& s) { return !s.refusal; });
  const std::vector<Score> refused(rest.begin(), rest.end());
  scores.erase(rest.begin(), rest.end());

  if (!scores.empty() && invocation.Has("by-problem")) {
    PrintProblemScores(scores, invocation.format());
  } else if (!scores.empty()) {
    PrintScores(scores, options.baseline, invocation.format());
  }
  for (const Score& score : scores) PrintScoreNotes(score);
  for (const Score& score : refused) {
    Complain(fmt::format("{} is not scored: {}", ScoreTitle(score), score.refusal.value()));
  }
  return refused.empty() ? Exit::kDone : Exit::kError;
}

Flags ScoreFilterFlags() {
  Flags flags = FilterFlags();
  std::erase_if(flags, [](const Flag& flag) {
    return flag.name != "campaign" && flag.name != "hardware" && flag.name != "host" &&
           flag.name != "label";
  });
  return flags;
}

const Registration kScore({
    .name = "score",
    .purpose = Purpose::kAsk,
    .summary = "Give KernelBench's figures for campaigns: fast_p, geometric mean and pass@k",
    .details = "Without CAMPAIGN, all of them. A baseline from other hardware, problem sizes or\n"
               "precision is refused.",
    .example = "kerneldb score my_model other_model --baseline torch-compile-inductor",
    .operands = {"[CAMPAIGN...]", 0, Operands::kAny},
    .flags =
        Flags{
            {"baseline", "MODE",
             "torch (the default), torch-compile-inductor or torch-compile-SUFFIX"},
            {"baseline-host", "NAME", "Whose baseline, if several hosts have the hardware"},
            {"subset", "", "Leave out problems that were not evaluated, instead of failing them"},
            {"allow-other-hardware", "", "Score even against a baseline from other hardware"},
            {"by-problem", "", "List each problem's speed-up instead"},
            {"level", "N", "Only this level"},
        } +
        ScoreFilterFlags(),
    .run = ScoreCommand,
});

}  // namespace
}  // namespace kerneldb::query
