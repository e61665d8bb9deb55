// Cites a run, for `kerneldb cite` and its page.

#include <fmt/core.h>

#include "base/escape.h"
#include "query/answers/run_page.h"
#include "query/answers/wording.h"

namespace kerneldb::query {
namespace {

// Also encodes what would end a Markdown link or a BibTeX field.
std::string Permalink(const store::Result& run, const std::optional<std::string>& base_url) {
  if (!base_url) return run.digest().Urn();
  std::string url;
  for (const unsigned char c : base_url->substr(0, base_url->find_last_not_of('/') + 1)) {
    const bool is_safe = c > ' ' && c < 0x7F && std::string_view("(){}<>\\\"").find(c) == url.npos;
    url += is_safe ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return fmt::format("{}/runs/{}.html", url, run.run_id);
}

std::string CitedTitle(const store::Result& run) {
  std::string title = run.operation;
  if (!run.workload.empty()) title += " (" + run.workload + ')';
  title += fmt::format(", {} on {}: {}", run.implementation, run.hardware, OutcomeOf(run));
  return run.retracted ? title + " [retracted]" : title;
}

}  // namespace

Citation Cite(const store::Result& run, const std::optional<std::string>& base_url, Time accessed) {
  const std::string link = Permalink(run, base_url);
  const std::string title = CitedTitle(run);
  const std::string observed = FormatDate(run.observed);
  const std::string date = FormatDate(accessed);
  return {link,
          fmt::format("{}. Observed {}. {} (digest {}, accessed {}).", title, observed, link,
                      run.run_digest, date),
          fmt::format("@misc{{kerneldb-{},\n  title = {{{{{}}}}},\n  year = {{{}}},\n"
                      "  url = {{{}}},\n  urldate = {{{}}},\n"
                      "  note = {{Observed {}. Digest {}. Accessed {}}}\n}}",
                      run.run_id, LatexText(title), observed.substr(0, 4), link, date, observed,
                      run.run_digest, date),
          fmt::format("[{}]({}), observed {} (digest `{}`, accessed {})", MarkdownText(title), link,
                      observed, run.run_digest, date)};
}

}  // namespace kerneldb::query
