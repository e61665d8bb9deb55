#include "query/answers/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"
#include "db/store/results.h"
#include "db/store/same_work.h"
#include "query/answers/wording.h"

namespace kerneldb::query {
namespace {

std::string DifferencesOf(const store::Result& a, const store::Result& b, bool same_sizes) {
  std::vector<std::string> found;
  const auto add = [&](std::string_view what, const std::string& first, const std::string& second) {
    found.push_back(first == second ? fmt::format("{} (two definitions of {})", what, first)
                                    : fmt::format("{} ({} against {})", what, first, second));
  };
  if (a.operation_digest != b.operation_digest) {
    add("operation", a.operation, b.operation);
  } else if (!same_sizes) {
    add("workload", a.workload, b.workload);
  } else if (a.workload_row != b.workload_row) {
    found.emplace_back("workload (the sizes agree, but not the rest of the definition)");
  }
  if (a.protocol_digest != b.protocol_digest) add("protocol", a.protocol, b.protocol);
  if (a.environment_digest != b.environment_digest) {
    if (MachineOf(a) == MachineOf(b)) {
      found.emplace_back("environment (one machine, with other software or settings)");
    } else {
      add(a.hardware == b.hardware ? "environment" : "hardware", MachineOf(a), MachineOf(b));
    }
  }
  const auto metric = [](const store::Result& r) {
    return fmt::format("{} {} in {}", r.statistic.value_or(""), *r.metric, r.unit.value_or(""));
  };
  if (a.metric && b.metric && metric(a) != metric(b)) add("metric", metric(a), metric(b));
  return Join(found, "; ");
}

// Another entrant is a lesser difference than another machine or protocol, which breaks
// comparability.
int Distance(const store::SeriesKey& a, const store::SeriesKey& b) {
  return (a.entrant_row != b.entrant_row ? 1 : 0) + (a.workload_row != b.workload_row ? 2 : 0) +
         (a.protocol_row != b.protocol_row ? 2 : 0) + (a.machine != b.machine ? 4 : 0);
}

struct Match {
  size_t before = 0;
  size_t after = 0;
  int distance = 0;
};

std::vector<Match> ClosestMatches(store::SameWork& same_work, std::span<const store::Series> before,
                                  std::span<const store::Series> after) {
  std::multimap<std::string_view, size_t> by_operation;
  for (size_t i = 0; i < before.size(); ++i) {
    by_operation.emplace(before[i].newest.operation_digest, i);
  }
  std::vector<Match> matches;
  for (size_t i = 0; i < after.size(); ++i) {
    const store::SeriesKey& key = after[i].key;
    auto [other, end] = by_operation.equal_range(after[i].newest.operation_digest);
    for (; other != end; ++other) {
      const store::SeriesKey& other_key = before[other->second].key;
      const int distance = Distance(key, other_key);
      if (!matches.empty() && distance > matches.back().distance) continue;
      if (!same_work.Holds(key.workload_row, other_key.workload_row)) continue;
      if (!matches.empty() && distance < matches.back().distance) matches.clear();
      matches.push_back({other->second, i, distance});
    }
  }
  return matches;
}

Change PairUp(store::SameWork& same_work, const store::Series& before, const store::Series& after) {
  const bool same_sizes = same_work.Holds(before.key.workload_row, after.key.workload_row);
  return {
      after.newest, before.runs, after.runs, DifferencesOf(before.newest, after.newest, same_sizes),
      before.key.entrant_row != after.key.entrant_row || before.key.machine != after.key.machine};
}

// Pairs series of one operation, sizes and dtype; those without a partner have one side empty.
std::vector<Change> MatchSeries(const store::Database& database,
                                std::span<const store::Series> before,
                                std::span<const store::Series> after) {
  std::vector<Change> changes;
  std::vector<bool> matched_before(before.size());
  std::vector<bool> matched_after(after.size());
  store::SameWork same_work(database);
  for (const Match& match : ClosestMatches(same_work, before, after)) {
    changes.push_back(PairUp(same_work, before[match.before], after[match.after]));
    matched_before[match.before] = true;
    matched_after[match.after] = true;
  }
  for (size_t i = 0; i < after.size(); ++i) {
    if (!matched_after[i]) changes.push_back({after[i].newest, {}, after[i].runs});
  }
  for (size_t i = 0; i < before.size(); ++i) {
    if (!matched_before[i]) changes.push_back({before[i].newest, before[i].runs});
  }
  return changes;
}

// A campaign's samples are entrants of their own, and its baseline is none of them. So on each
// workload and machine, the fastest sample that passed stands for it, or else a failure.
void KeepBestSamples(std::vector<store::Series>& side) {
  if (std::ranges::none_of(side,
                           [](const auto& series) { return series.newest.sample.has_value(); })) {
    return;
  }
  std::erase_if(side, [](const store::Series& series) { return !series.newest.sample; });
  const auto place = [](const store::Series& s) {
    return std::tuple(s.key.workload_row, s.key.protocol_row, s.key.machine);
  };
  const auto order = [](const store::Result& r) {
    return std::tuple(!r.passed(), !r.latency_ms, r.latency_ms, r.sample, r.run_row);
  };
  std::map<decltype(place(side.front())), decltype(order(side.front().newest))> best;
  for (const store::Series& series : side) {
    auto& held = best.try_emplace(place(series), order(series.newest)).first->second;
    held = std::min(held, order(series.newest));
  }
  std::erase_if(side, [&](const store::Series& s) { return order(s.newest) != best.at(place(s)); });
  // An earlier run of a sample may be of another kernel.
  for (store::Series& series : side) series.runs = {series.runs.back()};
}

// An implementation or host is its newest run, as on the leaderboard. The runs of a label, campaign
// or commit are repetitions, and all count.
bool IsItsNewestRun(CompareRequest::By by) {
  return by == CompareRequest::kEntrant || by == CompareRequest::kHost;
}

Filter SideFilter(const store::Database& database, Filter filter, CompareRequest::By by,
                  const std::string& name) {
  filter.limit = IsItsNewestRun(by) ? std::optional(1) : std::nullopt;
  if (by == CompareRequest::kEntrant) filter.implementations = {name};
  if (by == CompareRequest::kHost) filter.hosts = {name};
  if (by == CompareRequest::kCampaign) filter.campaigns = {name};
  if (by == CompareRequest::kLabel) {
    const size_t equals = name.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError("--by label compares two labels, each as name=value; not '{}'", name);
    }
    filter.labels[name.substr(0, equals)] = name.substr(equals + 1);
  }
  if (by == CompareRequest::kCommit) {
    // Only as a label does it find the runs that its import repeated.
    const Filter labelled = {.labels = {{kCommitLabel, name}}, .limit = 1};
    if (store::SelectDigests(database, labelled).empty()) {
      filter.commit = name;
    } else {
      filter.labels[kCommitLabel] = name;
    }
  }
  return filter;
}

// Returns which of the things that a part of a name may match the run is of.
std::optional<std::string> SideNameOf(const store::Result& run, CompareRequest::By by) {
  if (by == CompareRequest::kEntrant) return run.implementation;
  if (by == CompareRequest::kHost) return run.host;
  return by == CompareRequest::kCampaign ? run.campaign : std::nullopt;
}

std::vector<store::Series> SelectSide(const store::Database& database, const Filter& filter,
                                      CompareRequest::By by, const std::string& name) {
  std::vector<store::Series> side =
      store::SelectSeries(database, SideFilter(database, filter, by, name),
                          IsItsNewestRun(by) ? store::Trials::kLeaveOut : store::Trials::kInclude);
  if (side.empty()) {
    throw Error("no run matches {} '{}' and the filters", kComparedByNames[by], name);
  }
  const std::optional<std::string> first = SideNameOf(side.front().newest, by);
  for (const store::Series& series : side) {
    const std::optional<std::string> other = SideNameOf(series.newest, by);
    if (other == first) continue;
    throw Error("'{}' matches both '{}' and '{}'; give more of the name", name, first.value_or(""),
                other.value_or(""));
  }
  if (by == CompareRequest::kCampaign) KeepBestSamples(side);
  return side;
}

std::vector<Change> FindComparedSides(const store::Database& database,
                                      const CompareRequest& request) {
  if (!request.by) {
    const store::Series before =
        store::SeriesOfOne(database, store::FindRun(database, request.before));
    store::SameWork same_work(database);
    return {PairUp(same_work, before,
                   store::SeriesOfOne(database, store::FindRun(database, request.after)))};
  }
  const std::vector<store::Series> before =
      SelectSide(database, request.filter, *request.by, request.before);
  std::vector<Change> changes = MatchSeries(
      database, before, SelectSide(database, request.filter, *request.by, request.after));
  if (changes.front().runs_before.empty()) {
    throw Error(
        "'{}' and '{}' have no operation with the same sizes and dtype; `kerneldb list` "
        "shows their workloads",
        request.before, request.after);
  }
  return changes;
}

std::vector<std::string> ComparisonRemarks(std::span<const Change> changes,
                                           const CompareRequest& request) {
  constexpr size_t kMostDifferences = 5;
  std::vector<std::string> remarks;
  if (const auto mean = MeanOfRatios(changes); mean && changes.size() > 1) {
    remarks.push_back(fmt::format("Geometric mean of {}, {} over {}: {}",
                                  Count(mean->count, "ratio"), request.after, request.before,
                                  RatioText(mean->ratio, mean->error)));
  }
  if (changes.size() > 1) remarks.push_back(CountVerdicts(changes) + '.');
  if (request.by == CompareRequest::kCampaign && changes.front().subject.sample) {
    remarks.emplace_back("On each problem, a campaign is its fastest sample that passed.");
  }
  Append(remarks, InconclusiveRemarks(changes, request.threshold));
  std::map<std::string, int64_t> differences;
  for (const Change& change : changes) ++differences[change.differences];
  differences.erase("");
  for (size_t listed = 0; const auto& [what, count] : differences) {
    if (++listed > kMostDifferences) {
      remarks.emplace_back("Other pairs differ in other ways: see --format csv.");
      break;
    }
    remarks.push_back(fmt::format(
        "Not comparable: {} in {}.",
        changes.size() == 1 ? "they differ" : Count(count, "pair differs", "pairs differ"), what));
  }
  return remarks;
}

}  // namespace

CompareAnswer Compare(const store::Database& database, const CompareRequest& request) {
  CompareAnswer answer{FindComparedSides(database, request)};
  JudgeStored(database, answer.changes, request.threshold);
  answer.remarks = ComparisonRemarks(answer.changes, request);
  return answer;
}

}  // namespace kerneldb::query
