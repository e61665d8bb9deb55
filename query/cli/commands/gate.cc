#include "query/answers/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "base/text.h"
#include "query/cli/change_table.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"

namespace kerneldb::query {
namespace {

void PrintGateComment(const GateAnswer& ruling, std::span<const Change> notable,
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

Exit GateRuns(const Invocation& invocation) {
  const GateRequest request{ReadFilter(invocation), invocation.Pairs("candidate"),
                            invocation.Pairs("against"), ReadThreshold(invocation),
                            invocation.Has("strict")};
  const GateAnswer ruling = Gate(invocation.OpenDatabase(), request);
  const std::vector<Change>& changes = ruling.changes;

  // People are shown only what changed, and of a first record not every line.
  const Verdict first_unchanged =
      ruling.kind == GateAnswer::kNothingToJudge ? Verdict::kFailed : Verdict::kUnchanged;
  const std::span<const Change> notable(
      changes.begin(), std::ranges::lower_bound(changes, first_unchanged, {}, &Change::verdict));
  const Format format = invocation.format();
  if (format == Format::kMarkdown) {
    PrintGateComment(ruling, notable, request.filter.limit);
  } else if (format == Format::kTable) {
    PrintChanges(format, notable, request.filter.limit);
    const Style style = ruling.kind == GateAnswer::kPassed ? Style::kGood : Style::kBad;
    Print((notable.empty() ? "" : "\n") + Styled(ruling.headline + '.', style) + '\n');
    for (const std::string& remark : ruling.remarks) Print(Printable(remark) + '\n');
  } else {
    PrintChanges(format, changes, request.filter.limit);
    Note(fmt::format("{}. {}", ruling.headline, Join(ruling.remarks, " ")));
  }
  if (ruling.kind == GateAnswer::kNothingToJudge) return Exit::kNothingToJudge;
  return ruling.kind == GateAnswer::kFailed ? Exit::kFailed : Exit::kDone;
}

const Registration kGate({
    .name = "gate",
    .purpose = Purpose::kAsk,
    .summary = "Fail if the latest runs are slower than their baseline or past, or newly fail",
    .details = "A regression must pass both the threshold and the noise. After `run --against`,\n"
               "the ratio from that sitting is judged, and no history is needed.\n"
               "Exits with 3 for a regression, and 4 if there was nothing to judge.\n"
               "--format markdown gives a comment for a pull request.",
    .example = "kerneldb gate --candidate side=head --against side=base --format markdown",
    .flags = Flags{{"candidate", "NAME=VALUE",
                    "Judge the runs with this label (else the latest run or import)", true},
                   {"against", "NAME=VALUE",
                    "Against the runs with this label (else each series' past)", true},
                   {"strict", "", "Also fail if a series is missing"}} +
             ThresholdFlag() + FilterFlags(),
    .run = GateRuns,
});

}  // namespace
}  // namespace kerneldb::query
