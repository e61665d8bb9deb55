#include "query/cli/page_printer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/escape.h"
#include "query/cli/table.h"

namespace kerneldb::query {

void PagePrinter::Title(std::string_view text) const {
  Print(markdown_ ? "# " + MarkdownText(text) + "\n\n"
                  : Styled(Printable(text), Style::kBold) + '\n');
}

void PagePrinter::Line(std::string_view text, Style style) const {
  Print(markdown_ ? MarkdownText(text) + "  \n" : Styled(Printable(text), style) + '\n');
}

void PagePrinter::Section(const PageSection& section) const {
  Print(markdown_ ? "\n## " + MarkdownText(section.title) + "\n\n"
                  : '\n' + Styled(Printable(section.title), Style::kBold) + '\n');
  size_t width = 0;
  for (const auto& fact : section.facts) {
    width = std::max(width, DisplayWidth(Printable(fact.first)));
  }
  for (const auto& [name, value] : section.facts) {
    const std::string padding(width - DisplayWidth(Printable(name)), ' ');
    Print(markdown_ ? fmt::format("- {}: {}\n", MarkdownText(name), MarkdownText(value))
                    : fmt::format("  {}{}  {}\n", Styled(Printable(name), Style::kDim), padding,
                                  Printable(value)));
  }
  if (markdown_ && !section.facts.empty() && !section.sentences.empty()) Print("\n");
  for (const std::string& sentence : section.sentences) {
    Line(markdown_ ? sentence : "  " + sentence);
  }
}

}  // namespace kerneldb::query
