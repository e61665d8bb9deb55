#include "query/answers/score.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "db/kernelbench/problem.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/table.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {
namespace {

constexpr double kFastThresholds[] = {0, 0.5, 0.8, 1, 1.5, 2};

std::string BaselineTitle(const Score& score, const std::string& entrant) {
  return fmt::format("{} on {}{}", entrant, score.baseline_hardware,
                     score.baseline_host ? " (" + *score.baseline_host + ')' : "");
}

// Every k for programs. People get 1, 5, 10, 50, 100 and so on, and the largest.
std::vector<int64_t> ShownKs(const std::vector<Score>& scores, bool for_people) {
  std::set<int64_t> ks;
  for (const Score& score : scores) {
    for (int64_t k = 1; k <= score.LargestK(); ++k) {
      const std::string digits = std::to_string(k);
      const bool is_round = (digits[0] == '1' || digits[0] == '5') &&
                            digits.find_first_not_of('0', 1) == std::string::npos;
      if (!for_people || is_round || k == score.LargestK()) ks.insert(k);
    }
  }
  return {ks.begin(), ks.end()};
}

void PrintScores(const std::vector<Score>& scores, const std::string& baseline, Format format) {
  const bool for_people = format == Format::kTable;
  const std::vector<int64_t> ks = ShownKs(scores, for_people);
  std::vector<Column> columns = {{"campaign", Fit::kShrink},
                                 {"level"},
                                 {"problems"},
                                 {"evaluated", Fit::kDrop},
                                 {"compiled", Fit::kDrop},
                                 {"correct"},
                                 {for_people ? "geomean" : "geomean_speedup", Fit::kKeep, true}};
  for (const double p : kFastThresholds) {
    columns.push_back(
        {fmt::format("fast_{}", p), p == 1 || p == 2 ? Fit::kKeep : Fit::kDrop, true});
  }
  for (const int64_t k : ks) {
    columns.push_back({fmt::format("pass@{}", k), k == ks.back() ? Fit::kKeep : Fit::kDrop, true});
  }
  if (!for_people) {
    Append(columns, {{"hardware"}, {"baseline"}, {"baseline_hardware"}, {"baseline_host"}});
  }

  Table table(format, columns);
  const auto share = [&](double x) {
    return for_people ? Cell(fmt::format("{:.3f}", x)) : Cell(x);
  };
  std::string heading;
  for (const Score& s : scores) {
    if (const std::string own = "Against " + BaselineTitle(s, baseline); own != heading) {
      table.AddHeading(heading = own);
    }
    const std::optional<double> geomean = s.GeomeanSpeedup();
    Row row = {s.campaign,
               s.level,
               s.problems.size(),
               s.Evaluated(),
               s.Compiled(),
               s.Correct(),
               for_people && geomean ? Cell(FormatRatio(*geomean)) : Cell(geomean)};
    for (const double p : kFastThresholds) row.push_back(share(s.Fast(p)));
    for (const int64_t k : ks) row.push_back(k <= s.LargestK() ? share(s.PassAt(k)) : Cell());
    if (!for_people) Append(row, {s.hardware, baseline, s.baseline_hardware, s.baseline_host});
    table.Add(row);
  }
  table.Print();
}

void PrintProblemScores(const std::vector<Score>& scores, Format format) {
  const bool for_people = format == Format::kTable;
  Table table(format, {{"campaign", Fit::kShrink},
                       {"problem"},
                       {"operation", Fit::kShrink},
                       {"samples"},
                       {"correct_samples", Fit::kDrop},
                       {for_people ? "baseline" : "baseline_ms", Fit::kDrop, true},
                       {for_people ? "time" : "latency_ms", Fit::kKeep, true},
                       {"speedup", Fit::kKeep, true},
                       {"run_id", Fit::kDrop}});
  const auto time = [&](std::optional<double> ms) {
    return for_people && ms ? Cell(FormatQuantity(*ms, "ms")) : Cell(ms);
  };
  for (const Score& score : scores) {
    for (const ProblemScore& p : score.problems) {
      table.Add({score.campaign, p.problem, p.operation, p.samples, p.correct_samples,
                 time(p.baseline_ms), time(p.milliseconds),
                 for_people && p.speedup ? Cell(FormatRatio(*p.speedup)) : Cell(p.speedup),
                 p.run_id});
    }
  }
  table.Print();
}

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
  Filter filter = ReadFilter(invocation);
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
      invocation.Has("allow-other-hardware"), invocation.Has("custom-only")};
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
            {"custom-only", "", "Count a module that ran no kernel of its own as failed"},
            {"by-problem", "", "List each problem's speed-up instead"},
            {"level", "N", "Only this level"},
        } +
        ScoreFilterFlags(),
    .run = ScoreCommand,
});

}  // namespace

}  // namespace kerneldb::query
