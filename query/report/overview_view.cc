#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/containers.h"
#include "base/text.h"
#include "base/units.h"
#include "query/answers/history.h"
#include "query/answers/verdict.h"
#include "query/answers/wording.h"
#include "query/report/pages.h"
#include "query/report/winners.h"

namespace kerneldb::query::report {
namespace {

constexpr size_t kMostInAside = 6;

using DatedViews = std::multimap<Time, View, std::greater<>>;

void AddEvent(const Site& site, const store::Result& about, const store::Observation& run,
              Verdict verdict, std::optional<double> before, std::optional<double> after,
              DatedViews& events) {
  const std::string figures = before && after
                                  ? fmt::format("{} → {}", FormatQuantity(*before, run.metric.unit),
                                                FormatQuantity(*after, run.metric.unit))
                              : run.passed() ? "passes again"
                                             : WithSpaces(std::string(StatusName(run.status)));
  events.emplace(run.observed,
                 View{{"href", site.RunPath(run.digest.Short())},
                      {"operation", about.operation},
                      {"implementation", site.NameOf(about)},
                      {"where", site.OperationOf(about).PlaceOf(about, /*with_machine=*/false)},
                      {"verdict", std::string(VerdictName(verdict))},
                      {"commit", site.CommitOf(run)},
                      {"figures", figures},
                      {"observed", FormatDate(run.observed)}});
}

// A record is news if it changed hands, unless one command measured both.
void AddRecords(const Site& site, DatedViews& events) {
  for (const RecordRun& record : site.records()) {
    const auto& [run, previous, beaten_at] = record;
    if (!previous || beaten_at || previous->entrant_row == run.entrant_row) continue;
    if (!run.source_native && run.import_id == previous->import_id) continue;
    events.emplace(run.observed,
                   View{{"href", site.RunPath(run.run_id)},
                        {"operation", run.operation},
                        {"implementation", site.NameOf(run)},
                        {"where", site.OperationOf(run).PlaceOf(run, /*with_machine=*/false)},
                        {"verdict", "record"},
                        {"figures", fmt::format("{} → {}", ResultText(*previous), ResultText(run))},
                        {"observed", FormatDate(run.observed)}});
  }
}

// Each series' change points, and its newest run if that is none yet, but the gate would name it.
Views RecentChanges(const Site& site) {
  DatedViews events;
  std::vector<Change> newest;
  for (const auto& [key, about, runs] : site.series()) {
    size_t last_change = 0;
    for (const auto& [run, before, after] : FindChangePoints(runs)) {
      const Verdict verdict = DirectionOf(after / before, runs[run].metric.unit);
      if (verdict != Verdict::kNone) {
        AddEvent(site, about, runs[run], verdict, before, after, events);
      }
      last_change = run;
    }
    const bool is_told = last_change > 0 && last_change + 2 >= runs.size() && runs.back().passed();
    if (runs.size() < 2 || is_told) continue;
    const auto last = runs.end() - 1;
    newest.push_back({about, {last - std::min(last - runs.begin(), kLongestPast), last}, {*last}});
  }
  JudgeStored(site.database(), newest, kDefaultThreshold);
  for (const Change& change : newest) {
    if (change.verdict > Verdict::kImproved) continue;
    const bool passed = change.runs_before.back().passed() || change.verdict == Verdict::kRegressed;
    AddEvent(site, change.subject, change.runs_after[0], change.verdict,
             passed ? change.before : std::nullopt, change.after, events);
  }
  AddRecords(site, events);
  Views recent;
  for (auto& [time, event] : events) {
    if (recent.size() < kMostInAside) recent.push_back(std::move(event));
  }
  return recent;
}

View StaleView(const Site& site) {
  int64_t count = 0;
  Views oldest;
  std::set<std::string_view> operations;
  for (auto run = site.runs().rbegin(); run != site.runs().rend(); ++run) {
    if (!run->rank || !run->stale || run->superseded) continue;
    ++count;
    if (oldest.size() < kMostInAside / 2 && operations.insert(run->operation).second) {
      oldest.push_back(RunRow(site, *run));
    }
  }
  if (count == 0) return {};
  return {{"count", Count(count, "ranked run was", "ranked runs were")},
          {"oldest", std::move(oldest)}};
}

// An entry shows the first few of each table. One more row stands for the rest, and lets a search
// find them.
class EntryRows {
 public:
  EntryRows(const Site& site, const SiteOperation& operation)
      : site_(site), operation_(operation) {}

  void AddHeatMap(const Matrix& matrix) {
    for (size_t place = 0; const Matrix::Entrant& entrant : matrix.entrants) {
      const std::string shapes = Count(std::ssize(matrix.rows), "workload");
      const std::string result = matrix.entrants.size() == 1 ? "" : Count(entrant.wins, "win");
      if (!HasRoom(place++, *entrant.any, entrant.runs)) continue;
      rows_.push_back({{"href", Site::OperationPath(*entrant.any)},
                       {"implementation", site_.NameOf(*entrant.any)},
                       {"where", fmt::format("{} · {}", shapes, MachineOf(*entrant.any))},
                       {"hardware", entrant.any->hardware},
                       {"result", result},
                       {"runs", std::to_string(entrant.runs)},
                       {"opens", place == 1},
                       {"leads", entrant.wins > 0},
                       {"stale", entrant.any->stale},
                       {"has_failed", entrant.measured < entrant.runs}});
    }
  }

  void AddLeaderboard(const Runs& leaderboard) {
    for (size_t place = 0; const store::Result* run : leaderboard) {
      if (!HasRoom(place++, *run, 1)) continue;
      Append(rows_.emplace_back(RunRow(site_, *run)),
             {{"opens", place == 1},
              {"where", operation_.PlaceOf(*run, /*with_machine=*/true)},
              {"hardware", run->hardware},
              {"has_failed", !run->passed()}});
    }
  }

  Views TakeRows() { return std::move(rows_); }

  View Rest() const {
    if (left_out_ == 0) return {};
    return {{"runs", std::to_string(left_out_)},
            {"text", Count(left_out_, "more run")},
            {"words", Join(std::vector(words_.begin(), words_.end()), " ")},
            {"has_failed", has_failed_}};
  }

 private:
  bool HasRoom(size_t place, const store::Result& run, size_t runs) {
    constexpr size_t kMostOfTable = 3;
    constexpr size_t kMostRows = 12;
    if (place < kMostOfTable && rows_.size() < kMostRows) return true;
    left_out_ += runs;
    words_.insert({site_.NameOf(run), MachineOf(run)});
    has_failed_ |= !run.passed();
    return false;
  }

  const Site& site_;
  const SiteOperation& operation_;
  Views rows_;
  size_t left_out_ = 0;
  std::set<std::string> words_;
  bool has_failed_ = false;
};

View OperationEntry(const Site& site, const SiteOperation& operation) {
  EntryRows rows(site, operation);
  for (const Matrix* matrix : operation.heat_maps) rows.AddHeatMap(*matrix);
  for (const Runs* leaderboard : operation.unmapped) rows.AddLeaderboard(*leaderboard);
  const store::Result& any = operation.any();
  return {{"path", Site::OperationPath(any)},
          {"name", any.operation},
          {"problem", any.problem},
          {"family", any.family},
          {"rest", rows.Rest()},
          {"rows", rows.TakeRows()}};
}

template <class Member>
std::set<std::string> DistinctOf(const Site& site, Member member) {
  std::set<std::string> names;
  for (const store::Result& run : site.runs()) {
    if (run.standing) names.insert(std::invoke(member, run));
  }
  return names;
}

// A menu for each thing that the standing runs differ in, unless it would be too long to read.
Views FilterViews(const Site& site) {
  constexpr size_t kMostOptions = 100;
  Views filters;
  const auto add = [&](const char* key, const char* all, const std::set<std::string>& names) {
    if (names.size() < 2 || names.size() > kMostOptions) return;
    Views options;
    for (const std::string& name : names) options.push_back({{"name", name}});
    filters.push_back({{"key", key}, {"all", all}, {"options", std::move(options)}});
  };
  add("family", "All families", DistinctOf(site, &store::Result::family));
  add("hardware", "All hardware", DistinctOf(site, &store::Result::hardware));
  add("implementation", "All entrants",
      DistinctOf(site, [&](const auto& run) { return site.NameOf(run); }));
  return filters;
}

View WinnersView(const Site& site) {
  constexpr size_t kMostUnfolded = 4;
  std::vector<const Matrix*> matrices;
  for (const SiteOperation& operation : site.operations()) {
    Append(matrices, PointersTo(operation.matrices));
  }
  const std::vector<Tournament> all = TournamentsOf(site, matrices);
  const std::span<const Tournament> rest =
      std::span(all).subspan(std::min(all.size(), kMostUnfolded));
  return {{"has_cards", !all.empty()},
          {"cards", WinnerCards(std::span(all).first(all.size() - rest.size()))},
          {"rest", rest.empty() ? View()
                                : View{{"count", Count(std::ssize(rest), "more machine or protocol",
                                                       "more machines or protocols")},
                                       {"cards", WinnerCards(rest)}}}};
}

}  // namespace

View OverviewView(const Site& site, std::span<const Score> scores) {
  Views operations;
  for (const SiteOperation& operation : site.operations()) {
    operations.push_back(OperationEntry(site, operation));
  }
  Views campaigns;
  for (const auto& [name, runs] : site.campaigns()) {
    if (std::ranges::count(scores, name, &Score::campaign) > 0) continue;
    campaigns.push_back({{"name", name},
                         {"href", Site::CampaignPath(name)},
                         {"count", Count(std::ssize(runs), "run")}});
  }
  const std::string summary =
      site.runs().empty()
          ? "There are no runs."
          : fmt::format(
                "{} of {}, by {} on {}.", Count(std::ssize(site.runs()), "run"),
                Count(std::ssize(operations), "operation"),
                Count(std::ssize(DistinctOf(site, &store::Result::implementation)), "entrant"),
                Count(std::ssize(DistinctOf(site, MachineOf)), "machine"));
  return {{"summary", summary},
          {"latest", site.runs().empty() ? "" : FormatDate(site.runs().front().observed)},
          {"winners", WinnersView(site)},
          {"models", ModelsView(site, scores)},
          {"filters", FilterViews(site)},
          {"operations", std::move(operations)},
          {"changes", RecentChanges(site)},
          {"staleness", StaleView(site)},
          {"campaigns", std::move(campaigns)}};
}

}  // namespace kerneldb::query::report
