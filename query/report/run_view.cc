#include <fmt/core.h>

#include <algorithm>

#include "base/containers.h"
#include "base/text.h"
#include "base/units.h"
#include "db/store/database.h"
#include "db/store/records.h"
#include "query/answers/run_page.h"
#include "query/answers/wording.h"
#include "query/report/chart.h"
#include "query/report/pages.h"

namespace kerneldb::query::report {
namespace {

Views NoticeViews(const RunPage& page) {
  Views notices;
  for (const Notice& notice : page.Notices()) notices.push_back({{"text", notice.text}});
  return notices;
}

// The leaders of its group, and the run itself.
View GroupView(const Site& site, const RunPage& page) {
  constexpr size_t kLeaders = 2;
  Runs leaderboard;
  for (const store::Result& run : page.group.first(std::min(page.group.size(), kLeaders))) {
    leaderboard.push_back(&run);
  }
  const bool is_among_them =
      std::ranges::count(leaderboard, page.result.run_row, &store::Result::run_row) > 0;
  if (page.result.rank && !is_among_them) leaderboard.push_back(&page.result);
  if (leaderboard.empty() || (leaderboard.size() == 1 && is_among_them)) return {};
  return LeaderboardTable(site, leaderboard, leaderboard.front(), page.result.run_id);
}

// Empty unless the artifact is a JSON array of numbers, as those of `kerneldb run` are.
std::vector<double> RawSamplesOf(const Site& site, const RunSpec& spec) {
  if (!spec.timing || !spec.timing->raw_samples) return {};
  const std::string stored =
      store::LoadArtifact(site.database(), spec.timing->raw_samples->digest).value_or("");
  const std::string_view text = Trim(stored);
  if (!text.starts_with('[') || !text.ends_with(']')) return {};
  std::vector<double> samples;
  for (const std::string& item : Split(text.substr(1, text.size() - 2), ',')) {
    const std::optional<double> number = ParseNumber(Trim(item));
    if (!number) return {};
    samples.push_back(*number);
  }
  return samples;
}

// Of a long record, each stretch is drawn as its fastest and slowest sample, so no spike is lost.
View SamplesView(const Site& site, const RunPage& page) {
  constexpr size_t kMostStretches = 200;
  const std::vector<double> samples = RawSamplesOf(site, page.records.run.spec);
  if (samples.empty()) return {};
  const size_t stride = (samples.size() + kMostStretches - 1) / kMostStretches;
  Curve dots{stride > 2 ? fmt::format("fastest and slowest of each {}", stride) : "sample", 0,
             Curve::kDots};
  for (size_t start = 0; start < samples.size(); start += stride) {
    const auto stretch =
        std::span(samples).subspan(start, std::min(stride, samples.size() - start));
    const auto [least, most] = std::ranges::minmax_element(stretch);
    for (size_t i = 0; i < stretch.size(); ++i) {
      if (&stretch[i] != &*least && &stretch[i] != &*most) continue;
      dots.points.push_back(
          {static_cast<double>(start + i + 1), stretch[i], FormatDuration(stretch[i])});
    }
  }
  const store::Result& run = page.result;
  const double level = run.value.value_or(samples[0]);
  return ChartView({Count(std::ssize(samples), "sample"),
                    "",
                    NumberAxis("in the order taken", ChartAxis::kFromZero),
                    QuantityAxis("time", ChartAxis::kLogIfWide, "ns"),
                    {dots,
                     {fmt::format("{} {}", run.statistic.value_or(""), FormatDuration(level)),
                      0,
                      Curve::kGuide,
                      {{0, level}, {static_cast<double>(samples.size()), level}}}}});
}

// The link of the attestation that a fact sets out.
std::string LinkIn(const RunPage& page, const std::string& name, const std::string& text) {
  for (const store::Remark& remark : page.remarks) {
    const std::string url = remark.statement.url.value_or("");
    if (!url.starts_with("https://") || remark.statement.type != name) continue;
    if (text.find(url + " · ") != std::string::npos || text.ends_with(url)) return url;
  }
  return "";
}

// A log or a message may be one line of megabytes.
std::string Abridged(const std::string& text) {
  constexpr size_t kMostCharacters = 2000;
  return text.size() > kMostCharacters ? Shorten(ValidUtf8(text), kMostCharacters) : text;
}

bool IsWebLink(const std::string& url) {
  return url.starts_with("https://") || url.starts_with("http://");
}

// Those that need the page's width come last.
Views SectionViews(const RunPage& page) {
  constexpr size_t kMostSentences = 60;
  Views narrow;
  Views wide;
  for (const PageSection& section : page.sections) {
    const bool is_log = section.title.starts_with("Log");
    Views facts;
    facts.reserve(section.facts.size());
    for (const auto& [name, text] : section.facts) {
      const bool is_address = text == page.source_url && IsWebLink(text);
      facts.push_back({{"name", name},
                       {"text", Abridged(text)},
                       {"is_address", is_address},
                       {"href", LinkIn(page, name, text)}});
    }
    Views sentences;
    std::vector<std::string> lines;
    for (const std::string& text : section.sentences) {
      if (is_log) lines.push_back(Abridged(text));
      if (!is_log && sentences.size() < kMostSentences) {
        sentences.push_back({{"text", Abridged(text)}});
      }
    }
    const bool is_wide = is_log || section.title == "Digests";
    (is_wide ? wide : narrow)
        .push_back({{"title", section.title},
                    {"wide", is_wide},
                    {"has_facts", !facts.empty()},
                    {"facts", std::move(facts)},
                    {"sentences", std::move(sentences)},
                    {"verbatim", Join(lines, "\n")}});
  }
  Append(narrow, wide);
  return narrow;
}

View SourceView(const Implementation& implementation) {
  Views files;
  files.reserve(implementation.files.size());
  for (const SourceFile& file : implementation.files) {
    const bool is_shown = IsShownInPage(implementation, file);
    files.push_back({{"name", file.path},
                     {"lines", Count(std::ranges::count(Trim(file.content), '\n') + 1, "line")},
                     {"content", is_shown ? file.content : ""},
                     {"href", is_shown ? "" : Site::SourcePath(file)}});
  }
  return files.empty() ? View() : View{{"files", std::move(files)}};
}

// Only a site with an address can be cited in a paper or a page.
Views CitationViews(const Citation& citation, bool is_published) {
  if (!is_published) return {};
  return {View{{"name", "BibTeX"}, {"content", citation.bibtex}},
          View{{"name", "Markdown"}, {"content", citation.markdown}}};
}

}  // namespace

bool IsShownInPage(const Implementation& implementation, const SourceFile& file) {
  constexpr size_t kMostBytes = 32 << 10;
  return &file == &implementation.files.front() && file.content.size() <= kMostBytes;
}

View RunView(const Site& site, const RunPage& page, const std::optional<std::string>& base_url) {
  const store::Result& run = page.result;
  Views elsewhere;
  elsewhere.reserve(page.elsewhere.size());
  for (const store::Result* other : page.elsewhere) elsewhere.push_back(RunRow(site, *other));
  // The result heads the page, and need not be repeated under itself.
  const std::string heading = ResultText(run) + " · ";
  const Citation citation = Cite(run, base_url, site.today());
  View view = RunRow(site, run);
  Append(view,
         {{"page_title", run.operation + " · " + site.NameOf(run)},
          {"operation_path", Site::OperationPath(run)},
          {"campaign", run.campaign},
          {"campaign_path", run.campaign ? Site::CampaignPath(*run.campaign) : ""},
          {"workload", site.OperationOf(run).names.Of(run.workload_row, WorkloadNames::kWhole)},
          {"status", run.status},
          {"evidence", run.evidence},
          {"measurement",
           page.measurement.substr(page.measurement.starts_with(heading) ? heading.size() : 0)},
          {"notices", NoticeViews(page)},
          {"standing", page.standing},
          {"rank_reason", page.rank_reason},
          {"citation", citation.text},
          {"citations", CitationViews(citation, base_url.has_value())},
          {"has_elsewhere", !elsewhere.empty()}});
  // A list of fields would copy these.
  view.emplace_back("leaderboard", GroupView(site, page));
  view.emplace_back("samples", SamplesView(site, page));
  view.emplace_back("sections", SectionViews(page));
  view.emplace_back("elsewhere", std::move(elsewhere));
  view.emplace_back("source", SourceView(page.records.implementation));
  return view;
}

}  // namespace kerneldb::query::report
