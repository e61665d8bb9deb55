#include "query/answers/score.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "db/kernelbench/problem.h"
#include "query/answers/wording.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/table.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {
namespace {

std::vector<double> ReadFastThresholds(const Invocation& invocation) {
  std::set<double> thresholds;
  for (const std::string& word : Split(invocation.Text("p").value_or("0,0.5,0.8,1,1.5,2"), ',')) {
    const std::optional<double> p = ParseNumber(Trim(word));
    if (!p || !std::isfinite(*p) || *p < 0) {
      throw UsageError("--p takes speed-ups of 0 or more, such as 1,1.2,2; not '{}'", word);
    }
    thresholds.insert(std::abs(*p));
  }
  return {thresholds.begin(), thresholds.end()};
}

std::string BaselineTitle(const Score& score, const ScoreOptions& options) {
  const std::string which = options.best_of > 1
                                ? fmt::format(", the best of {} samples", options.best_of)
                            : options.by_turn ? ", the best so far"
                                              : "";
  if (!score.has_baseline) return "Without a baseline" + which;
  return fmt::format("Against {} on {}{}{}", *options.baseline, score.baseline_hardware,
                     score.baseline_host ? " (" + *score.baseline_host + ')' : "", which);
}

bool HasSeveral(const std::vector<Score>& scores, std::string Score::* member) {
  return std::ranges::any_of(
      scores, [&](const Score& score) { return score.*member != scores.front().*member; });
}

std::string ScoreTitle(const Score& score, const std::vector<Score>& all) {
  std::vector<std::string> parts = {
      score.campaign, score.level ? fmt::format("level {}", *score.level) : "all levels"};
  if (HasSeveral(all, &Score::dtype)) parts.push_back(score.dtype);
  if (HasSeveral(all, &Score::rules)) parts.push_back(score.rules + "'s rules");
  return Join(parts, ", ");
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

// The table and LaTeX have what a reader needs. The other formats have every column, and new ones
// after those that were released.
class ScoreTable {
 public:
  ScoreTable(const Invocation& invocation, const ScoreOptions& options,
             const std::vector<Score>& scores)
      : options_(options),
        scores_(scores),
        format_(invocation.format()),
        is_brief_(format_ == Format::kTable || format_ == Format::kLatex),
        shows_intervals_(invocation.Has("intervals")) {
    Add({"campaign", Fit::kName}, &Score::campaign);
    Add({"level", Fit::kKeep, true},
        [](const Score& s) { return s.level ? Cell(*s.level) : "all"; });
    if (is_brief_) AddSetting();
    // A heading is only a comment there.
    if (format_ == Format::kLatex && HasSeveral(scores, &Score::hardware)) {
      Add({"hardware"}, &Score::hardware);
    }
    Add({"problems"}, [](const Score& s) { return s.problems.size(); });
    Add({"evaluated", Fit::kDrop}, &Score::Evaluated);
    Add({"compiled", Fit::kDrop}, &Score::Compiled);
    Add({"correct"}, &Score::Correct);
    AddFigures(ReadFastThresholds(invocation), invocation.Has("p"));
    if (is_brief_) return;
    Add({"hardware"}, &Score::hardware);
    Add({"baseline"},
        [&](const Score& s) { return s.has_baseline ? Cell(options_.baseline) : Cell(); });
    Add({"baseline_hardware"},
        [](const Score& s) { return s.has_baseline ? s.baseline_hardware : Cell(); });
    Add({"baseline_host"}, &Score::baseline_host);
    AddSetting();
    Add({"failures"}, [&](const Score& s) {
      return IsForReading(format_) ? CountsText(s.Failures()) : Cell::Of(s.Failures());
    });
    if (!IsForReading(format_)) Append(fields_, interval_fields_);
  }

  void Print() const {
    std::vector<Column> columns;
    columns.reserve(fields_.size());
    for (const auto& [column, cell] : fields_) columns.push_back(column);
    Table table(format_, columns);
    std::string heading;
    for (const Score& score : scores_) {
      if (const std::string own = BaselineTitle(score, options_); own != heading) {
        table.AddHeading(heading = own);
      }
      Row row;
      for (const auto& [column, cell] : fields_) row.push_back(cell(score));
      table.Add(row);
    }
    for (const Score& score : scores_) {
      if (score.turn || score.Failures().empty()) continue;
      table.AddHeading(
          fmt::format("Failed in {}: {}", ScoreTitle(score, scores_), CountsText(score.Failures())),
          Style::kDim);
    }
    table.Print();
  }

 private:
  using ScoreField = std::pair<Column, std::function<Cell(const Score&)>>;
  using Figure = std::function<std::optional<Estimate>(const Score&)>;

  void Add(Column column, std::function<Cell(const Score&)> cell) {
    fields_.emplace_back(std::move(column), std::move(cell));
  }

  void AddSetting() {
    Add({"dtype", HasSeveral(scores_, &Score::dtype) ? Fit::kKeep : Fit::kDrop}, &Score::dtype);
    if (!is_brief_ || HasSeveral(scores_, &Score::rules)) Add({"rules"}, &Score::rules);
    if (options_.by_turn) Add({"turn"}, &Score::turn);
    if (options_.best_of > 1 && !is_brief_) {
      Add({"best_of"}, [&](const Score&) { return options_.best_of; });
    }
  }

  void AddFigures(const std::vector<double>& thresholds, bool are_chosen) {
    AddFigure({is_brief_ ? "geomean" : "geomean_speedup", Fit::kKeep, true}, &Score::GeomeanSpeedup,
              FormatRatio);
    const auto share = [](double value) { return fmt::format("{:.3f}", value); };
    for (const double p : thresholds) {
      AddFigure(
          {fmt::format("fast_{}", p),
           are_chosen || p == 1 || (p == 2 && !shows_intervals_) ? Fit::kKeep : Fit::kDrop, true},
          [p](const Score& s) { return s.Fast(p); }, share);
    }
    // The attempts of one lineage are not independent draws.
    if (options_.by_turn) return;
    const std::vector<int64_t> ks = ShownKs(scores_, is_brief_);
    for (const int64_t k : ks) {
      AddFigure(
          {fmt::format("pass@{}", k), k == ks.back() && !shows_intervals_ ? Fit::kKeep : Fit::kDrop,
           true},
          [k](const Score& s) {
            return k <= s.LargestK() ? std::optional(s.PassAt(k)) : std::nullopt;
          },
          share);
    }
  }

  void AddFigure(const Column& column, const Figure& figure, std::string (*round)(double)) {
    Add(column, [=, this](const Score& score) -> Cell {
      const std::optional<Estimate> estimate = figure(score);
      if (!estimate) return {};
      if (!IsForReading(format_)) return estimate->value;
      if (!shows_intervals_ || estimate->low == estimate->high) return round(estimate->value);
      return fmt::format("{} [{}, {}]", round(estimate->value), round(estimate->low),
                         round(estimate->high));
    });
    for (const auto& [suffix, end] :
         {std::pair("_low", &Estimate::low), {"_high", &Estimate::high}}) {
      interval_fields_.emplace_back(
          Column{column.name + suffix}, [figure, end](const Score& score) {
            const std::optional<Estimate> estimate = figure(score);
            return estimate && estimate->low < estimate->high ? Cell((*estimate).*end) : Cell();
          });
    }
  }

  const ScoreOptions& options_;
  const std::vector<Score>& scores_;
  Format format_;
  bool is_brief_;
  bool shows_intervals_;
  std::vector<ScoreField> fields_;
  std::vector<ScoreField> interval_fields_;
};

void PrintProblemScores(const std::vector<Score>& scores, Format format) {
  const bool is_brief = format == Format::kTable || format == Format::kLatex;
  std::vector<Column> columns = {{"campaign", Fit::kContext},
                                 {"problem"},
                                 {"operation", Fit::kShrink},
                                 {"samples"},
                                 {"correct_samples", Fit::kDrop},
                                 {is_brief ? "baseline" : "baseline_ms", Fit::kDrop, true},
                                 {is_brief ? "time" : "latency_ms", Fit::kKeep, true},
                                 {"speedup", Fit::kKeep, true},
                                 {"run_id", Fit::kDrop},
                                 {"dtype", Fit::kContext},
                                 {"rules", Fit::kContext},
                                 {"status", Fit::kShrink}};
  if (scores.front().turn) columns.push_back({"turn"});
  Table table(format, columns);
  const auto time = [&](std::optional<double> ms) {
    if (!ms || !IsForReading(format)) return Cell(ms);
    return Cell(is_brief ? FormatQuantity(*ms, "ms") : FormatNumber(*ms));
  };
  for (const Score& score : scores) {
    for (const ProblemScore& p : score.problems) {
      const SampleOutcome counted = p.counted.value_or(SampleOutcome());
      Row row = {score.campaign,
                 p.problem,
                 p.operation,
                 p.samples,
                 p.correct_samples,
                 time(p.baseline_ms),
                 time(counted.milliseconds),
                 IsForReading(format) && counted.speedup ? Cell(FormatRatio(*counted.speedup))
                                                         : Cell(counted.speedup),
                 p.counted ? counted.run_id : Cell(),
                 score.dtype,
                 score.rules,
                 p.counted ? counted.status : Cell()};
      if (score.turn) row.emplace_back(score.turn);
      table.Add(row);
    }
  }
  table.Print();
}

void PrintScoreNotes(const Score& score, const std::string& title) {
  constexpr double kSuspiciousSpeedup = 10;
  if (const int64_t missing = std::ssize(score.problems) - score.Evaluated(); missing > 0) {
    Note(fmt::format("{}: {} as failed; --subset leaves them out", title,
                     Count(missing, "problem was not evaluated, and counts",
                           "problems were not evaluated, and count")));
  }
  if (!score.left_out.empty()) {
    Warn(fmt::format(
        "{}: {} left out, for want of a baseline time ({}{})", title,
        Count(std::ssize(score.left_out), "evaluated problem is", "evaluated problems are"),
        score.left_out.front(), score.left_out.size() > 1 ? ", ..." : ""));
  }
  if (!score.turn && (!score.left_out.empty() || score.Evaluated() != std::ssize(score.problems))) {
    Note(fmt::format(
        "{}: pass@k is a mean over {}, where KernelBench's own is over the {} evaluated; "
        "--baseline none gives that",
        title, Count(std::ssize(score.problems), "problem"),
        score.Evaluated() + score.left_out.size()));
  }
  for (const std::string& caution : score.cautions) Warn(fmt::format("{}: {}", title, caution));
  std::string suspicious;
  for (const ProblemScore& p : score.problems) {
    if (!p.counted || !(p.counted->speedup > kSuspiciousSpeedup)) continue;
    suspicious += fmt::format("\n  {}  {:>6}  {} {}", p.counted->run_id,
                              FormatRatio(*p.counted->speedup), p.problem, p.operation);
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

ScoreOptions ReadScoreOptions(const Invocation& invocation) {
  if (invocation.Has("best-of") && invocation.Has("by-turn")) {
    throw UsageError("--by-turn takes the best of all attempts so far, and so excludes --best-of");
  }
  const std::string mode = invocation.Text("baseline").value_or("torch");
  return {.baseline =
              mode == "none" ? std::nullopt : std::optional(kernelbench::ModeNamed(mode).entrant),
          .needs_baseline = invocation.Has("baseline") || invocation.Has("baseline-host"),
          .baseline_host = invocation.Text("baseline-host"),
          .subset = invocation.Has("subset"),
          .allow_other_hardware = invocation.Has("allow-other-hardware"),
          .custom_only = invocation.Has("custom-only"),
          .best_of = invocation.Integer("best-of", 1).value_or(1),
          .by_turn = invocation.Has("by-turn")};
}

Exit ScoreCommand(const Invocation& invocation) {
  const ScoreOptions options = ReadScoreOptions(invocation);
  const std::vector<Score> all = SelectScores(invocation, options);
  std::vector<Score> scores = all;
  std::erase_if(scores, [](const Score& score) { return score.refusal.has_value(); });
  const bool is_whole = scores.size() == all.size();
  if (!scores.empty() && invocation.Has("by-problem")) {
    PrintProblemScores(scores, invocation.format());
  } else if (!scores.empty()) {
    Append(scores, SumsOverLevels(all));
    ScoreTable(invocation, options, scores).Print();
  }
  for (size_t i = 0; i < all.size(); ++i) {
    const Score& score = all[i];
    const std::string title = ScoreTitle(score, all);
    if (score.refusal) {
      Complain(fmt::format("{} is not scored: {}", title, *score.refusal));
      continue;
    }
    const bool is_last_turn = i + 1 == all.size() || all[i + 1].turn <= score.turn || !score.turn;
    if (is_last_turn) PrintScoreNotes(score, title);
    if (score.LargestK() < options.best_of) {
      Warn(fmt::format("{}: some problem has only {} to take the best of", title,
                       Count(score.LargestK(), "sample")));
    }
  }
  if (!is_whole && options.baseline) {
    Note("With --baseline none, `score` gives the figures that need no baseline.");
  }
  return is_whole ? Exit::kDone : Exit::kError;
}

const Registration kScore({
    .name = "score",
    .purpose = Purpose::kAsk,
    .summary = "Give KernelBench's figures for campaigns: fast_p, geometric mean and pass@k",
    .details =
        "Without CAMPAIGN, all of them. Each level, precision and set of rules has a row, and a\n"
        "sample is correct only if it is at every size. A baseline from other hardware, sizes\n"
        "or precision is refused. Without any, the figures that need none are given.",
    .example = "kerneldb score my_model other_model --baseline torch-compile-inductor",
    .operands = {"[CAMPAIGN...]", 0, Operands::kAny},
    .flags =
        Flags{
            {"baseline", "MODE",
             "torch (the default), torch-compile-inductor, torch-compile-SUFFIX or none"},
            {"baseline-host", "NAME", "Whose baseline, if several hosts have the hardware"},
            {"subset", "", "Leave out problems that were not evaluated, instead of failing them"},
            {"allow-other-hardware", "", "Score even against a baseline from other hardware"},
            {"custom-only", "", "Count a module that ran no kernel of its own as failed"},
            {"best-of", "K", "Count each problem's best of the first K samples, and not its first"},
            {"by-turn", "", "Give the best so far at each turn, by the runs' parents"},
            {"p", "P,...", "The speed-ups for fast_p (0,0.5,0.8,1,1.5,2)"},
            {"intervals", "", "Show 95% intervals, which csv and json always have"},
            {"by-problem", "", "List each problem's speed-up instead"},
            {"level", "N", "Only this level"},
        } +
        // These would leave out some of a problem's samples, or its failures.
        FilterFlags({"impl", "commit", "source", "status", "evidence", "since", "limit"}),
    .run = ScoreCommand,
    .writes_latex = true,
});

}  // namespace

}  // namespace kerneldb::query
