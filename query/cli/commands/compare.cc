#include "query/answers/compare.h"

#include <algorithm>

#include "base/error.h"
#include "base/escape.h"
#include "query/cli/change_table.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"

namespace kerneldb::query {
namespace {

CompareRequest ReadCompareRequest(const Invocation& invocation) {
  CompareRequest request{invocation.operands()[0], invocation.operands()[1]};
  request.threshold = ReadThreshold(invocation);
  const std::vector<std::string> names(std::begin(kComparedByNames), std::end(kComparedByNames));
  const std::optional<std::string> by = invocation.Choice("by", names);
  if (by) {
    request.by = static_cast<CompareRequest::By>(std::ranges::find(names, by) - names.begin());
  }
  for (const Flag& flag : FilterFlags()) {
    if (!invocation.Has(flag.name)) continue;
    if (!by) throw UsageError("--{} needs --by; two runs are compared as they are", flag.name);
    if (*by == flag.name && *by != "label") throw UsageError("--by {0} excludes --{0}", *by);
  }
  request.filter = ReadFilter(invocation);
  return request;
}

Exit CompareSides(const Invocation& invocation) {
  const CompareRequest request = ReadCompareRequest(invocation);
  const auto [changes, remarks] = Compare(invocation.OpenDatabase(), request);
  const Format format = invocation.format();
  PrintChanges(format, changes, request.filter.limit);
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
    .summary = "Set two runs, implementations, hosts, labels, campaigns or commits side by side",
    .details =
        "Each ratio is B over A, with its 95% uncertainty. With --by, the sides are matched\n"
        "on operation, sizes and dtype. What keeps them from being comparable is said.",
    .example = "kerneldb compare --by impl torch-eager inductor --host H100_Modal",
    .operands = {"A B", 2, 2},
    .flags = Flags{{"by", "impl|host|label|campaign|commit", "What A and B name (else two runs)"}} +
             ThresholdFlag() + FilterFlags(),
    .run = CompareSides,
});

}  // namespace
}  // namespace kerneldb::query
