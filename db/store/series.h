// Series: one entrant on one workload, protocol and machine, across revisions, drivers and systems.
//
// A comparison group says who is fastest now, and a new driver starts a new group. A series says
// how one entrant has changed, so it must outlive such upgrades, which are often the cause of a
// change.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "db/model/ranking.h"
#include "db/store/database.h"
#include "db/store/results.h"

namespace kerneldb::store {

struct Machine {
  std::string hardware;
  std::optional<std::string> host;
  std::optional<int64_t> threads;

  auto operator<=>(const Machine&) const = default;
};

struct SeriesKey {
  int64_t workload_row = 0, entrant_row = 0, protocol_row = 0;
  Machine machine;

  auto operator<=>(const SeriesKey&) const = default;
};

// A run as a point of its series. It is far cheaper to read than a Result.
struct Observation {
  int64_t run_row = 0;
  Digest digest;
  Time observed;
  Status status = Status::kPassed;
  Metric metric;
  std::optional<double> value;
  std::optional<std::array<double, 2>> interval;
  std::optional<std::string> revision, git_commit;
  // It has the filter's label or import only because that import found it already stored.
  bool repeated = false;

  bool passed() const { return status == Status::kPassed; }
};

// They are always in order of time, the oldest first.
using Observations = std::vector<Observation>;

struct Series {
  SeriesKey key;
  Result newest;
  Observations runs;
};

enum class Trials { kLeaveOut, kInclude };

// Returns the unretracted runs that the filter admits, by series, in the order of their operations.
// `filter.limit` keeps the newest runs of each.
std::vector<Series> SelectSeries(const Database& database, const Filter& filter, Trials trials,
                                 const std::optional<SeriesKey>& only = std::nullopt);

// Returns a series of this run alone, be it a trial or retracted.
Series SeriesOfOne(const Database& database, const Result& run);

// Returns a run as a point of its series.
Observation ObservationOf(const Result& run);
std::optional<Seat> SeatOf(const Database& database, const Observation& run);

// Which runs count as earlier than a run: those observed before it, those stored before it, or all.
enum class Earlier { kObserved, kStored, kAny };

// Returns at most `limit` of the newest runs that are earlier than `run`. Trials and retracted runs
// are never part of a past.
Observations SelectPast(const Database& database, const SeriesKey& key, const Observation& run,
                        Earlier earlier, int64_t limit);

}  // namespace kerneldb::store
