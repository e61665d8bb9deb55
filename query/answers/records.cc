#include "query/answers/records.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>

#include "base/containers.h"
#include "db/store/contenders.h"
#include "query/answers/standing.h"

namespace kerneldb::query {
namespace {

struct RecordEvent {
  store::Contender run;
  std::optional<int64_t> previous_row;
  std::optional<Time> beaten_at;
};

// The runs of a sitting were timed in turns, though they were stored a moment apart.
void GiveSittingsOneTime(std::vector<store::Contender>& runs) {
  std::map<std::string, Time> starts;
  for (const store::Contender& run : runs) {
    if (!run.sitting) continue;
    Time& start = starts.try_emplace(*run.sitting, run.observed).first->second;
    start = std::min(start, run.observed);
  }
  for (store::Contender& run : runs) {
    if (run.sitting) run.observed = starts.at(*run.sitting);
  }
}

std::vector<RecordEvent> EventsAmong(std::vector<store::Contender> runs) {
  GiveSittingsOneTime(runs);
  std::ranges::sort(runs, {}, [](const store::Contender& run) {
    return std::tie(run.group_row, run.observed, run.cost, run.digest);
  });
  std::vector<RecordEvent> events;
  for (const store::Contender& run : runs) {
    if (events.empty() || events.back().run.group_row != run.group_row) {
      events.push_back({run});
    } else if (run.cost < events.back().run.cost) {
      events.back().beaten_at = run.observed;
      events.push_back({run, events.back().run.run_row});
    }
  }
  return events;
}

// Returns whether the filter could admit some runs of a comparison group and not others.
bool SplitsGroups(const Filter& filter) {
  return !filter.implementations.empty() || !filter.projects.empty() || !filter.hosts.empty() ||
         !filter.sources.empty() || !filter.campaigns.empty() || !filter.evidence.empty() ||
         !filter.labels.empty() || filter.commit || filter.since || filter.run || filter.import_id;
}

std::vector<RecordEvent> SelectEvents(const store::Database& database, const Filter& filter,
                                      std::optional<Time> until) {
  std::vector<store::Contender> runs;
  const auto take = [&](const store::Contender& run) {
    if (!until || run.observed <= *until) runs.push_back(run);
  };
  store::ForEachContender(database, filter, take);
  if (runs.empty() || !SplitsGroups(filter)) return EventsAmong(std::move(runs));

  std::unordered_set<int64_t> admitted;
  std::unordered_set<int64_t> groups;
  for (const store::Contender& run : std::exchange(runs, {})) {
    admitted.insert(run.run_row);
    groups.insert(run.group_row);
  }
  store::ForEachContender(database, {.group_rows = {groups.begin(), groups.end()}}, take);
  std::vector<RecordEvent> events = EventsAmong(std::move(runs));
  std::erase_if(events,
                [&](const RecordEvent& event) { return !admitted.contains(event.run.run_row); });
  return events;
}

}  // namespace

std::optional<double> RecordRun::Speedup() const {
  return previous ? TimesAsFast(run, *previous) : std::nullopt;
}

double RecordRun::DaysStood(Time today) const {
  using Days = std::chrono::duration<double, std::chrono::days::period>;
  return std::max(Days(beaten_at.value_or(today) - run.observed).count(), 0.0);
}

std::vector<RecordRun> FindRecords(const store::Database& database, const Filter& filter,
                                   std::optional<Time> until) {
  std::vector<RecordEvent> events = SelectEvents(database, filter, until);
  std::ranges::sort(events, {}, [](const RecordEvent& event) {
    return std::tie(event.run.observed, event.run.digest);
  });
  if (filter.limit && *filter.limit < std::ssize(events)) {
    events.erase(events.begin(), events.end() - *filter.limit);
  }

  std::map<int64_t, store::Result> results;
  const auto result_of = [&](int64_t row) -> const store::Result& {
    const auto [place, is_new] = results.try_emplace(row);
    return is_new ? place->second = store::ResultOfRow(database, row) : place->second;
  };
  std::vector<RecordRun> records;
  store::ReadTogether(database, [&] {
    for (const auto& [run, previous_row, beaten_at] : events) {
      RecordRun& record = records.emplace_back(RecordRun{result_of(run.run_row), {}, beaten_at});
      if (previous_row) record.previous = result_of(*previous_row);
    }
  });
  SortBy(records, [](const RecordRun& record) {
    return ReadingOrder(record.run) + record.run.comparison_key;
  });
  return records;
}

}  // namespace kerneldb::query
