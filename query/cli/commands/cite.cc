#include "base/escape.h"
#include "db/store/database.h"
#include "db/store/results.h"
#include "query/answers/run_page.h"
#include "query/cli/command.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

Exit CiteRun(const Invocation& invocation) {
  const Format format = invocation.format();
  const std::string style = invocation.Choice("style", {"text", "bibtex", "markdown"})
                                .value_or(format == Format::kMarkdown ? "markdown" : "text");
  const store::Database database = invocation.OpenDatabase();
  const store::Result run = store::FindRun(database, invocation.operands().front());
  const Time accessed = invocation.Today();
  const Citation citation = Cite(run, store::GetSetting(database, "base-url"), accessed);
  const std::string text = style == "bibtex"     ? citation.bibtex
                           : style == "markdown" ? citation.markdown
                                                 : Printable(citation.text);
  if (format == Format::kTable || format == Format::kMarkdown) {
    Print(text + '\n');
    return Exit::kDone;
  }
  Table table(format, {{"run_id"}, {"run_digest"}, {"permalink"}, {"accessed"}, {"citation"}});
  table.Add({run.run_id, run.run_digest, citation.permalink, FormatDate(accessed), text});
  table.Print();
  return Exit::kDone;
}

const Registration kCite({
    .name = "cite",
    .purpose = Purpose::kVouch,
    .summary = "Cite a run: its permalink, digest and today's date",
    .details = "The permalink leads into the report that is published at `config base-url`.\n"
               "Without that setting it is the digest, as a URN.",
    .example = "kerneldb cite 0b55b5f4 --style bibtex",
    .operands = {"RUN", 1, 1},
    .flags = {{"style", "text|bibtex|markdown", "The form of the citation (text)"}},
    .run = CiteRun,
});

}  // namespace
}  // namespace kerneldb::query
