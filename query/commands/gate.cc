#include <fmt/core.h>

#include <algorithm>

#include "db/model/text.h"
#include "query/analysis/change_table.h"
#include "query/analysis/gate_sides.h"
#include "query/cli/filters.h"
#include "query/cli/invocation.h"
#include "query/cli/threshold.h"
#include "query/output/escape.h"

namespace kerneldb::query {
namespace {

struct Ruling {
  Exit exit = Exit::kDone;
  std::string headline;
  std::vector<std::string> remarks;
};

std::string WhyNothingToJudge(const GateSides& sides) {
  const auto all = [&](auto predicate) { return std::ranges::all_of(sides.changes, predicate); };
  if (all([](const Change& change) { return change.runs_after.empty(); })) {
    return fmt::format("No run matches {}.", sides.candidate);
  }
  if (all([](const Change& change) {
        return change.runs_after.empty() || change.runs_before.empty();
      })) {
    return "No series has an earlier run to be set against. Runs are of one series if they share "
           "entrant, workload, protocol, hardware, threads and --host.";
  }
  return "No series has a new time or rate to set against an earlier one.";
}

Ruling Rule(const GateSides& sides, double threshold, bool strict) {
  int64_t regressions = 0;
  int64_t missing = 0;
  int64_t repeats = 0;
  int64_t judged = 0;
  for (const Change& change : sides.changes) {
    regressions += change.verdict <= Verdict::kRegressed ? 1 : 0;
    missing += change.verdict == Verdict::kMissing ? 1 : 0;
    repeats += change.IsRepeat() ? 1 : 0;
    const bool held = change.verdict == Verdict::kUnchanged && change.ratio && !change.IsRepeat();
    judged += held || change.verdict == Verdict::kImproved ? 1 : 0;
  }
  const bool has_candidates = missing < std::ssize(sides.changes);
  Ruling ruling{Exit::kDone, "No regression"};
  if (regressions > 0) {
    ruling = {Exit::kFailed, Count(regressions, "regression")};
  } else if (strict && missing > 0 && has_candidates) {
    ruling = {Exit::kFailed, Count(missing, "series is", "series are") + " missing"};
  } else if (judged == 0) {
    ruling = {Exit::kNothingToJudge, "Nothing to judge", {WhyNothingToJudge(sides)}};
  }
  if (has_candidates) {
    ruling.remarks.push_back(
        fmt::format("Candidate: {}. Baseline: {}. Threshold: {:g}%. Verdicts: {}.", sides.candidate,
                    sides.baseline, 100 * threshold, CountVerdicts(sides.changes)));
  }
  if (repeats > 0) {
    ruling.remarks.push_back(
        fmt::format("{} figure for figure what was already on record, and so no new measurement.",
                    Count(repeats, "entry was", "entries were")));
  }
  if (sides.backdated > 0) {
    ruling.remarks.push_back(fmt::format(
        "{} judged against runs stored earlier but dated later; `import --observed-at` sets dates.",
        Count(sides.backdated, "series was", "series were")));
  }
  return ruling;
}

void PrintGateComment(const Ruling& ruling, std::span<const Change> notable,
                      std::optional<int64_t> limit) {
  constexpr int64_t kMostRows = 50;  // GitHub refuses a comment of over 65,536 characters.
  Print(fmt::format("### kerneldb: {}\n", Lower(ruling.headline)));
  if (!notable.empty()) {
    Print("\n");
    PrintChanges(Format::kMarkdown, notable, limit.value_or(kMostRows));
  }
  if (const int64_t rest = std::ssize(notable) - limit.value_or(kMostRows); rest > 0) {
    Print(fmt::format("\nAnd {}.\n", Count(rest, "more", "more")));
  }
  for (const std::string& remark : ruling.remarks) Print('\n' + MarkdownText(remark) + '\n');
}

Exit Gate(const Invocation& invocation) {
  const double threshold = ReadThreshold(invocation);
  const GateRequest request{ReadFilter(invocation), invocation.Pairs("candidate"),
                            invocation.Pairs("against")};
  GateSides sides = FindGateSides(invocation.OpenDatabase(), request);
  std::vector<Change>& changes = sides.changes;
  Judge(changes, threshold);
  std::ranges::stable_sort(changes, {}, &Change::verdict);
  const Ruling ruling = Rule(sides, threshold, invocation.Has("strict"));

  // People are shown only what changed, and of a first record not every line.
  const Verdict dull =
      ruling.exit == Exit::kNothingToJudge ? Verdict::kFailed : Verdict::kUnchanged;
  const std::span<const Change> notable(
      changes.begin(), std::ranges::lower_bound(changes, dull, {}, &Change::verdict));
  const Format format = invocation.format();
  if (format == Format::kMarkdown) {
    PrintGateComment(ruling, notable, request.filter.limit);
  } else if (format == Format::kTable) {
    PrintChanges(format, notable, request.filter.limit);
    const Style style = ruling.exit == Exit::kDone ? Style::kGood : Style::kBad;
    Print((notable.empty() ? "" : "\n") + Styled(ruling.headline + '.', style) + '\n');
    for (const std::string& remark : ruling.remarks) Print(Printable(remark) + '\n');
  } else {
    PrintChanges(format, changes, request.filter.limit);
    Note(fmt::format("{}. {}", ruling.headline, Join(ruling.remarks, " ")));
  }
  return ruling.exit;
}

const Registration kGate({
    .name = "gate",
    .purpose = Purpose::kAsk,
    .summary = "Fail if the latest runs are slower than their series' past, or newly fail",
    .details = "A regression must pass both the threshold and the series' run-to-run spread.\n"
               "Exits with 3 for a regression, and 4 if there was nothing to judge.\n"
               "--format markdown gives a comment for a pull request.",
    .example = "kerneldb gate --candidate side=head --against side=base --format markdown",
    .flags = Flags{{"candidate", "NAME=VALUE",
                    "Judge the runs with this label (else the latest run or import)", true},
                   {"against", "NAME=VALUE",
                    "Against the runs with this label (else each series' past)", true},
                   {"strict", "", "Also fail if a series is missing"}} +
             ThresholdFlag() + FilterFlags(),
    .run = Gate,
});

}  // namespace
}  // namespace kerneldb::query
