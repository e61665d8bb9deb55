#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "db/model/error.h"
#include "db/model/text.h"
#include "db/store/results.h"
#include "query/analysis/change_table.h"
#include "query/analysis/pairing.h"
#include "query/cli/filters.h"
#include "query/cli/invocation.h"
#include "query/cli/threshold.h"
#include "query/output/escape.h"

namespace kerneldb::query {
namespace {

// An implementation or host is its newest run, as on the leaderboard. The runs under a label are
// repetitions, and all count.
std::vector<store::Series> SelectSide(const store::Database& database, store::Filter filter,
                                      const std::string& by, const std::string& name) {
  filter.limit = 1;
  if (by == "impl") filter.implementations = {name};
  if (by == "host") filter.hosts = {name};
  if (by == "label") {
    const size_t equals = name.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError("--by label compares two labels, each as name=value; not '{}'", name);
    }
    filter.labels[name.substr(0, equals)] = name.substr(equals + 1);
    filter.limit.reset();
  }
  std::vector<store::Series> side = store::SelectSeries(
      database, filter, by == "label" ? store::Trials::kInclude : store::Trials::kLeaveOut);
  if (side.empty()) throw Error("no run matches {} '{}' and the filters", by, name);
  const auto name_of = [&](const store::Series& series) {
    return by == "impl" ? series.newest.implementation : series.newest.host.value_or("");
  };
  for (const store::Series& series : side) {
    if (by == "label" || name_of(series) == name_of(side.front())) continue;
    throw Error("'{}' matches both '{}' and '{}'; give more of the name", name,
                name_of(side.front()), name_of(series));
  }
  return side;
}

std::vector<Change> FindComparedSides(const Invocation& invocation) {
  const std::string& first = invocation.operands()[0];
  const std::string& second = invocation.operands()[1];
  const auto by = invocation.Choice("by", {"impl", "host", "label"});
  for (const Flag& flag : FilterFlags()) {
    if (!invocation.Has(flag.name)) continue;
    if (!by) throw UsageError("--{} needs --by; two runs are compared as they are", flag.name);
    if (*by == flag.name && *by != "label") throw UsageError("--by {0} excludes --{0}", *by);
  }
  const store::Filter filter = ReadFilter(invocation);
  const store::Database database = invocation.OpenDatabase();
  if (!by) {
    const store::Series before = store::SeriesOfOne(database, store::FindRun(database, first));
    return {
        PairUp(database, before, store::SeriesOfOne(database, store::FindRun(database, second)))};
  }
  const std::vector<store::Series> before = SelectSide(database, filter, *by, first);
  std::vector<Change> changes =
      MatchSeries(database, before, SelectSide(database, filter, *by, second));
  if (changes.front().runs_before.empty()) {
    throw Error(
        "'{}' and '{}' have no operation with the same sizes and dtype; `kerneldb list` "
        "shows their workloads",
        first, second);
  }
  return changes;
}

std::vector<std::string> ComparisonRemarks(std::span<const Change> changes,
                                           const std::vector<std::string>& names) {
  constexpr size_t kMostDifferences = 5;
  std::vector<std::string> remarks;
  if (const auto mean = MeanOfRatios(changes); mean && changes.size() > 1) {
    remarks.push_back(fmt::format("Geometric mean of {}, {} over {}: {}",
                                  Count(mean->count, "ratio"), names[1], names[0],
                                  RatioText(mean->ratio, mean->error)));
  }
  if (changes.size() > 1) remarks.push_back(CountVerdicts(changes) + '.');
  std::map<std::string, int64_t> differences;
  for (const Change& change : changes) ++differences[change.differences];
  differences.erase("");
  for (size_t listed = 0; const auto& [what, count] : differences) {
    if (++listed > kMostDifferences) {
      remarks.emplace_back("Other pairs differ in other ways: see --format csv.");
      break;
    }
    remarks.push_back(fmt::format(
        "Not comparable: {} in {}.",
        changes.size() == 1 ? "they differ" : Count(count, "pair differs", "pairs differ"), what));
  }
  return remarks;
}

Exit Compare(const Invocation& invocation) {
  const double threshold = ReadThreshold(invocation);
  std::vector<Change> changes = FindComparedSides(invocation);
  Judge(changes, threshold);
  const Format format = invocation.format();
  PrintChanges(format, changes, invocation.Integer("limit", 0));
  const std::vector<std::string> remarks = ComparisonRemarks(changes, invocation.operands());
  if (format == Format::kTable && !remarks.empty()) Print("\n");
  for (const std::string& remark : remarks) {
    if (format == Format::kTable) {
      Print(Printable(remark) + '\n');
    } else if (format == Format::kMarkdown) {
      Print('\n' + MarkdownText(remark) + '\n');
    } else {
      Note(remark);
    }
  }
  return Exit::kDone;
}

const Registration kCompare({
    .name = "compare",
    .purpose = Purpose::kAsk,
    .summary = "Set two runs, implementations, hosts or labels side by side",
    .details =
        "Each ratio is B over A, with its 95% uncertainty. With --by, the sides are matched\n"
        "on operation, sizes and dtype. What keeps them from being comparable is said.",
    .example = "kerneldb compare --by impl torch-eager inductor --host H100_Modal",
    .operands = {"A B", 2, 2},
    .flags = Flags{{"by", "impl|host|label", "What A and B name (else two runs)"}} +
             ThresholdFlag() + FilterFlags(),
    .run = Compare,
});

}  // namespace
}  // namespace kerneldb::query
