#include "query/report/site.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "db/store/results.h"

namespace kerneldb::query::report {
namespace {

// Readable, and with enough of a digest to keep apart names that differ only in punctuation.
std::string PageName(std::string_view folder, std::string_view name, const Digest& digest) {
  return fmt::format("{}/{}-{}.html", folder, Slug(name).substr(0, 80), digest.Hex().substr(0, 10));
}

constexpr std::string_view kLabelSeparator = " · ";

std::vector<std::string> LabelParts(const std::string& label) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < label.size();) {
    const size_t end = std::min(label.find(kLabelSeparator, start), label.size());
    parts.push_back(label.substr(start, end - start));
    start = end + kLabelSeparator.size();
  }
  return parts;
}

// The dtype, which has no name, is "".
std::string NameOfPart(const std::string& part) { return part.substr(0, part.find('=') + 1); }

std::set<std::string> VaryingSizesOf(const Runs& runs) {
  std::map<std::string, std::string> first_seen;
  std::set<std::string> varying;
  for (const store::Result* run : runs) {
    for (const std::string& part : LabelParts(run->workload)) {
      const auto& [name, first] = *first_seen.try_emplace(NameOfPart(part), part).first;
      if (part != first) varying.insert(name);
    }
  }
  return varying;
}

std::vector<int64_t> EntrantsOf(const Runs& runs) {
  std::set<int64_t> rows;
  for (const store::Result* run : runs) rows.insert(run->entrant_row);
  return {rows.begin(), rows.end()};
}

std::vector<Runs> LeaderboardsOf(const Runs& runs) {
  const auto key = [](const store::Result* r) {
    return std::tuple(r->hardware, r->host, r->threads, r->environment_digest, r->protocol_digest,
                      r->workload.size(), r->workload, r->workload_digest);
  };
  std::map<std::tuple<std::string, std::string, int64_t>, Runs> by_place;
  for (const store::Result* r : runs) {
    if (r->standing) {
      by_place[{r->environment_digest, r->protocol_digest, r->workload_row}].push_back(r);
    }
  }
  std::vector<Runs> leaderboards;
  for (auto& [place, members] : by_place) {
    std::ranges::sort(members, {}, [](const store::Result* r) {
      return std::tuple(!r->rank, r->rank ? r->group_row : 0, r->rank, r->latency_ms,
                        -r->value.value_or(0), r->implementation);
    });
    leaderboards.emplace_back();
    for (const store::Result* r : members) {
      // Another metric is another group, and so another leaderboard. Failures join the last.
      if (r->rank && !leaderboards.back().empty() &&
          leaderboards.back()[0]->group_row != r->group_row) {
        leaderboards.emplace_back();
      }
      leaderboards.back().push_back(r);
    }
  }
  std::ranges::stable_sort(leaderboards, {},
                           [&](const Runs& leaderboard) { return key(leaderboard.front()); });
  return leaderboards;
}

}  // namespace

std::string SiteOperation::DistinctSizes(const store::Result& run) const {
  std::vector<std::string> parts = LabelParts(run.workload);
  std::erase_if(parts, [&](const auto& part) { return !varying_sizes.contains(NameOfPart(part)); });
  return Join(parts, kLabelSeparator);
}

Site::Site(const store::Database& database, const Filter& filter, std::string title, Time today)
    : database_(database),
      title_(std::move(title)),
      today_(today),
      runs_(store::SelectResults(database, store::Listing::kAll, filter)),
      series_(store::SelectSeries(database, filter, store::Trials::kLeaveOut)) {
  for (const store::Result& run : runs_) run_ids_.insert(run.run_id);
  std::erase_if(series_,
                [&](const store::Series& s) { return !run_ids_.contains(s.newest.run_id); });

  std::map<std::string_view, size_t> places;
  const auto operation_of = [&](const store::Result& run) -> SiteOperation& {
    const auto [place, is_new] = places.try_emplace(run.operation_digest, operations_.size());
    return is_new ? operations_.emplace_back() : operations_[place->second];
  };
  // The series come first, because they are in the order of their operations.
  for (const store::Series& series : series_) operation_of(series.newest).series.push_back(&series);
  for (const store::Result& run : runs_) {
    operation_of(run).runs.push_back(&run);
    if (run.campaign) campaigns_[*run.campaign].push_back(&run);
  }
  for (SiteOperation& operation : operations_) {
    operation.leaderboards = LeaderboardsOf(operation.runs);
    operation.varying_sizes = VaryingSizesOf(operation.runs);
    operation.entrant_rows = EntrantsOf(operation.runs);
  }
}

std::string Site::RunPath(const std::string& run_id) const {
  return run_ids_.contains(run_id) ? fmt::format("runs/{}.html", run_id) : "";
}

std::string Site::OperationPath(const store::Result& run) {
  return PageName("operations", run.operation, Digest::Parse(run.operation_digest).value());
}

std::string Site::CampaignPath(const std::string& campaign) {
  return PageName("campaigns", campaign, Digest::Of(campaign));
}

std::string Site::Page(std::string_view template_name, std::string_view path, View view) const {
  view.emplace_back("site", title_);
  view.emplace_back("root", path.find('/') == std::string_view::npos ? "" : "../");
  view.emplace_back("today", FormatDate(today_));
  view.emplace_back("has_campaigns", !campaigns_.empty());
  return Render(template_name, view);
}

}  // namespace kerneldb::query::report
