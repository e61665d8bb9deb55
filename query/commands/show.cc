#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "db/store/results.h"
#include "query/analysis/run_page.h"
#include "query/cli/invocation.h"
#include "query/output/document.h"
#include "query/output/escape.h"
#include "query/output/quantity.h"
#include "query/output/result_table.h"

namespace kerneldb::query {
namespace {

constexpr std::string_view kElsewhereTitle = "On other hardware: not comparable";

// Prints a page as aligned text or as Markdown.
class PagePrinter {
 public:
  explicit PagePrinter(bool markdown) : markdown_(markdown) {}

  void Title(std::string_view text) const {
    Print(markdown_ ? "# " + MarkdownText(text) + "\n\n"
                    : Styled(Printable(text), Style::kBold) + '\n');
  }
  void Line(std::string_view text, Style style = Style::kPlain) const {
    Print(markdown_ ? MarkdownText(text) + "  \n" : Styled(Printable(text), style) + '\n');
  }
  void Section(const PageSection& section) const {
    Print(markdown_ ? "\n## " + section.title + "\n\n"
                    : '\n' + Styled(section.title, Style::kBold) + '\n');
    size_t width = 0;
    for (const auto& fact : section.facts)
      width = std::max(width, DisplayWidth(Printable(fact.first)));
    for (const auto& [name, value] : section.facts) {
      const std::string padding(width - DisplayWidth(Printable(name)), ' ');
      Print(markdown_ ? fmt::format("- {}: {}\n", MarkdownText(name), MarkdownText(value))
                      : fmt::format("  {}{}  {}\n", Styled(Printable(name), Style::kDim), padding,
                                    Printable(value)));
    }
    if (markdown_ && !section.facts.empty() && !section.sentences.empty()) Print("\n");
    for (const std::string& sentence : section.sentences)
      Line(markdown_ ? sentence : "  " + sentence);
  }

 private:
  bool markdown_;
};

void PrintPage(const RunPage& page, const PagePrinter& out) {
  const store::Result& r = page.result;
  out.Title(fmt::format("{} · {} · run {}", r.operation, r.implementation, r.run_id));
  if (!r.workload.empty()) out.Line(r.workload);
  out.Line(MachineOf(r));
  out.Line(fmt::format("{} · {} evidence", r.status, r.evidence),
           r.passed() ? Style::kGood : Style::kBad);
  if (r.stale) out.Line(kStaleNotice, Style::kCaution);
  if (r.superseded) out.Line("Superseded by a later run on this hardware.");
  out.Section({"Primary measurement", {}, {page.measurement, page.standing, page.rank_reason}});
  for (const PageSection& section : page.sections) out.Section(section);

  PageSection elsewhere{std::string(kElsewhereTitle)};
  for (const store::Result& other : page.elsewhere) {
    elsewhere.facts.emplace_back(
        MachineOf(other),
        fmt::format("{:>8} · {} · run {}", FormatQuantity(*other.value, other.unit.value_or("")),
                    other.implementation, other.run_id));
  }
  if (!elsewhere.facts.empty()) out.Section(elsewhere);
}

Json ResultObject(const store::Result& result) {
  Json object;
  store::ForEachColumn(result, [&](const char* name, const auto& member) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_same_v<T, std::monostate>)
            object[name] = nullptr;
          else
            object[name] = value;
        },
        Cell(member).value);
  });
  return object;
}

Json PageObject(const RunPage& page) {
  Json object = ResultObject(page.result);
  object["notice"] = page.result.stale ? Json(kStaleNotice) : Json();
  object["rank_reason"] = page.rank_reason;
  object["labels"] = page.records.run.provenance.labels;
  object["manifest"] = RunManifest(page.records);
  object["workload_spec"] = Json::parse(page.records.workload.spec);
  object["implementation_spec"] = Json::parse(page.records.implementation.record.spec);
  Json& elsewhere = object["not_comparable"] = Json::array();
  for (const store::Result& other : page.elsewhere) elsewhere.push_back(ResultObject(other));
  return object;
}

Exit Show(const Invocation& invocation) {
  const store::Database database = invocation.OpenDatabase();
  const RunPage page =
      DescribeRun(database, store::FindRun(database, invocation.operands().front()));
  const Format format = invocation.format();
  if (format == Format::kJson || format == Format::kJsonl) {
    Print(JsonDocument(PageObject(page), format));
  } else if (format == Format::kCsv) {
    ResultTable row(format, {}, {"rank_reason"});
    row.Add(page.result, {page.rank_reason});
    row.table().Print();
  } else {
    PrintPage(page, PagePrinter(format == Format::kMarkdown));
  }
  return Exit::kDone;
}

const Registration kShow({
    .name = "show",
    .purpose = Purpose::kAsk,
    .summary = "Show everything about one run, and why it has its rank",
    .details = "RUN is a digest, a unique prefix of one, or an external id (its newest run).",
    .example = "kerneldb show H100_Modal/torch/level3/49_Mamba2ReturnFinalState.py",
    .operands = {"RUN", 1, 1},
    .run = Show,
});

}  // namespace
}  // namespace kerneldb::query
