#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "db/model/error.h"
#include "db/model/quantity.h"
#include "db/model/text.h"
#include "query/cli/filters.h"
#include "query/cli/invocation.h"
#include "query/output/document.h"
#include "query/output/escape.h"
#include "query/output/progress.h"
#include "query/output/table.h"
#include "query/report/pages.h"
#include "query/report/site_folder.h"

namespace kerneldb::query {
namespace {

// Returns the number of pages.
int64_t WriteSite(const report::Site& site, const ScoreOptions& scoring,
                  report::SiteFolder& folder) {
  const size_t total = 1 + site.operations().size() + site.campaigns().size() + site.runs().size();
  Progress progress;
  int64_t pages = 0;
  const auto write = [&](std::string_view kind, const std::string& path, report::View view) {
    progress.Show(static_cast<double>(pages++) / static_cast<double>(total), path);
    folder.Write(path, site.Page(kind, path, std::move(view)));
  };
  write("overview", "index.html", report::OverviewView(site));
  for (const auto& [name, text] : report::Assets()) {
    folder.Write("assets/" + std::string(name), text);
  }
  for (const report::SiteOperation& operation : site.operations()) {
    write("operation", report::Site::OperationPath(operation.any()),
          report::OperationView(site, operation));
  }
  const std::vector<Score> scores = ScoreCampaigns(site.database(), {}, scoring);
  for (const auto& [campaign, runs] : site.campaigns()) {
    write("campaign", report::Site::CampaignPath(campaign),
          report::CampaignView(site, campaign, scores));
  }
  for (const store::Result& run : site.runs()) {
    const RunPage page = DescribeRun(site.database(), run);
    const std::string manifest = JsonDocument(RunManifest(page.records));
    write("run", site.RunPath(run.run_id), report::RunView(site, page, manifest));
    folder.Write(fmt::format("runs/{}.json", run.run_id), manifest);
  }
  return pages;
}

Exit Report(const Invocation& invocation) {
  const std::filesystem::path path = invocation.operands().front();
  if (path.empty()) throw UsageError("report needs the name of a folder");
  const store::Filter filter = ReadFilter(invocation);
  const store::Database database = invocation.OpenDatabase();
  const report::Site site(database, filter, invocation.Name("title").value_or("Kernel benchmarks"),
                          invocation.Today());
  report::SiteFolder folder(path);
  const int64_t pages =
      WriteSite(site, {.baseline_host = invocation.Text("baseline-host")}, folder);
  folder.Commit();

  const std::string index = (path / "index.html").string();
  if (invocation.format() == Format::kTable) {
    Print(fmt::format("Wrote {} ({}). Open {}\n", Count(pages, "page"),
                      FormatQuantity(static_cast<double>(folder.bytes()), "bytes"),
                      Printable(index)));
  } else {
    Table table(invocation.format(), {{"index"}, {"pages"}, {"bytes"}});
    table.Add({index, pages, folder.bytes()});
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
