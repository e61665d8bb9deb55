#include "query/analysis/pairing.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "db/model/text.h"
#include "db/store/same_sizes.h"
#include "query/output/result_table.h"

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

std::vector<Match> ClosestMatches(const store::Database& database,
                                  std::span<const store::Series> before,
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
      if (!store::HaveSameSizes(database, key.workload_row, other_key.workload_row)) continue;
      if (!matches.empty() && distance < matches.back().distance) matches.clear();
      matches.push_back({other->second, i, distance});
    }
  }
  return matches;
}

}  // namespace

Change PairUp(const store::Database& database, const store::Series& before,
              const store::Series& after) {
  const bool same_sizes =
      store::HaveSameSizes(database, before.key.workload_row, after.key.workload_row);
  return {after.newest, before.runs, after.runs,
          DifferencesOf(before.newest, after.newest, same_sizes)};
}

std::vector<Change> MatchSeries(const store::Database& database,
                                std::span<const store::Series> before,
                                std::span<const store::Series> after) {
  std::vector<Change> changes;
  std::vector<bool> matched_before(before.size());
  std::vector<bool> matched_after(after.size());
  for (const Match& match : ClosestMatches(database, before, after)) {
    changes.push_back(PairUp(database, before[match.before], after[match.after]));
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

}  // namespace kerneldb::query
