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
  const store::Result& run = page.result;
  const int64_t open = std::ranges::count_if(page.remarks, [](const store::Remark& remark) {
    return remark.statement.topic == Topic::kFlag && !remark.resolved;
  });
  Views notices;
  const auto add = [&](bool applies, std::string text) {
    if (applies) notices.push_back({{"text", std::move(text)}});
  };
  add(run.retracted, "Retracted.");
  add(open > 0, "Flagged: " + Count(open, "open issue") + '.');
  add(run.stale, std::string(kStaleNotice));
  add(run.superseded, "Superseded by a later run on this hardware.");
  return notices;
}

// The leaders of its group, and the run itself.
View GroupView(const Site& site, const RunPage& page) {
  constexpr size_t kLeaders = 5;
  Runs leaderboard;
  for (const store::Result& run : page.group) {
    if (leaderboard.size() < kLeaders || run.run_id == page.result.run_id) {
      leaderboard.push_back(&run);
    }
  }
  if (leaderboard.empty()) return {};
  return {{"rows", LeaderboardRows(site, leaderboard, page.result.run_id)}};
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

// Those that need the page's width come last.
Views SectionViews(const RunPage& page) {
  Views narrow;
  Views wide;
  for (const PageSection& section : page.sections) {
    const bool is_log = section.title.starts_with("Log");
    Views facts;
    facts.reserve(section.facts.size());
    for (const auto& [name, text] : section.facts) {
      facts.push_back({{"name", name}, {"text", text}, {"href", LinkIn(page, name, text)}});
    }
    Views sentences;
    for (const std::string& text : section.sentences) {
      if (!is_log) sentences.push_back({{"text", text}});
    }
    const bool is_wide = is_log || section.title == "Digests";
    (is_wide ? wide : narrow)
        .push_back({{"title", section.title},
                    {"wide", is_wide},
                    {"facts", std::move(facts)},
                    {"sentences", std::move(sentences)},
                    {"verbatim", is_log ? Join(section.sentences, "\n") : ""}});
  }
  Append(narrow, wide);
  return narrow;
}

View SourceView(const Implementation& implementation) {
  Views files;
  files.reserve(implementation.files.size());
  for (const auto& [path, content] : implementation.files) {
    files.push_back({{"name", path},
                     {"lines", Count(std::ranges::count(Trim(content), '\n') + 1, "line")},
                     {"content", content},
                     {"is_main", files.empty()}});
  }
  return files.empty() ? View() : View{{"files", std::move(files)}};
}

Views CitationViews(const Site& site, const store::Result& run) {
  const Citation citation = Cite(run, store::GetSetting(site.database(), "base-url"), site.today());
  return {View{{"name", "Text"}, {"content", citation.text}, {"is_main", true}},
          View{{"name", "BibTeX"}, {"content", citation.bibtex}},
          View{{"name", "Markdown"}, {"content", citation.markdown}}};
}

}  // namespace

View RunView(const Site& site, const RunPage& page, const std::string& manifest) {
  const store::Result& run = page.result;
  Views elsewhere;
  elsewhere.reserve(page.elsewhere.size());
  for (const store::Result& other : page.elsewhere) elsewhere.push_back(RunRow(site, other));
  // The result heads the page, and need not be repeated under itself.
  const std::string heading = ResultText(run) + " · ";
  View view = RunRow(site, run);
  Append(view, {{"page_title", run.operation + " · " + run.implementation},
                {"operation_path", Site::OperationPath(run)},
                {"campaign", run.campaign},
                {"campaign_path", run.campaign ? Site::CampaignPath(*run.campaign) : ""},
                {"workload", run.workload},
                {"status", run.status},
                {"evidence", run.evidence},
                {"measurement", page.measurement.substr(
                                    page.measurement.starts_with(heading) ? heading.size() : 0)},
                {"notices", NoticeViews(page)},
                {"standing", page.standing},
                {"rank_reason", page.rank_reason},
                {"leaderboard", GroupView(site, page)},
                {"samples", SamplesView(site, page)},
                {"sections", SectionViews(page)},
                {"elsewhere", elsewhere.empty() ? View() : View{{"rows", std::move(elsewhere)}}},
                {"source", SourceView(page.records.implementation)},
                {"citations", CitationViews(site, run)},
                {"manifest", manifest}});
  return view;
}

}  // namespace kerneldb::query::report
