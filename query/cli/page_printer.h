// Prints a page as aligned text or as Markdown.
#pragma once

#include <string_view>

#include "query/answers/run_page.h"
#include "query/cli/terminal.h"

namespace kerneldb::query {

class PagePrinter {
 public:
  explicit PagePrinter(bool markdown) : markdown_(markdown) {}

  void Title(std::string_view text) const;
  void Line(std::string_view text, Style style = Style::kPlain) const;
  void Section(const PageSection& section) const;

 private:
  bool markdown_;
};

}  // namespace kerneldb::query
