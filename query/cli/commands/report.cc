#include "query/report/report.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "query/cli/command.h"
#include "query/cli/flags.h"
#include "query/cli/table.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {
namespace {

Exit Report(const Invocation& invocation) {
  const std::filesystem::path path = invocation.operands().front();
  if (path.empty()) throw UsageError("report needs the name of a folder");
  const report::ReportRequest request{path, ReadFilter(invocation),
                                      invocation.Name("title").value_or("Kernel benchmarks"),
                                      invocation.Today(), invocation.Text("baseline-host")};
  Progress progress;
  const auto [pages, bytes] = report::WriteReport(invocation.OpenDatabase(), request,
                                                  std::bind_front(&Progress::Show, &progress));

  const std::string index = (path / "index.html").string();
  if (invocation.format() == Format::kTable) {
    Print(fmt::format("Wrote {} ({}). Open {}\n", Count(pages, "page"),
                      FormatQuantity(static_cast<double>(bytes), "bytes"), Printable(index)));
  } else {
    Table table(invocation.format(), {{"index"}, {"pages"}, {"bytes"}});
    table.Add({index, pages, bytes});
    table.Print();
  }
  return Exit::kDone;
}

const Registration kReport({
    .name = "report",
    .purpose = Purpose::kAsk,
    .summary = "Write a static site: leaderboards, charts, and a page for each run",
    .details =
        "It works from file:// and from any web host. An earlier report in DIR is replaced;\n"
        "other files there are left alone.",
    .example = "kerneldb report site --title 'Our kernels'",
    .operands = {"DIR", 1, 1},
    .flags = Flags{{"title", "TEXT", "The site's title (Kernel benchmarks)"},
                   {"baseline-host", "NAME", "Whose baseline scores campaigns, if several could"}} +
             FilterFlags(),
    .run = Report,
});

}  // namespace
}  // namespace kerneldb::query
