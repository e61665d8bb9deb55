// What a table of ranks says beside the ranks: how far each run is behind its leader, and which
// ties a sitting could still settle.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/model/ranking.h"
#include "db/store/results.h"

namespace kerneldb::query {

// Returns the paired ratio if the two are of one sitting, and otherwise that of their values.
std::optional<double> RatioToLeader(const store::Result& run, const store::Result& leader);

// Goes by their values, be they times or rates. Returns nothing unless both are positive.
std::optional<double> TimesAsFast(const store::Result& run, const store::Result& other);

// A machine, a protocol and a metric. It is all that a comparison group fixes but the workload, and
// it outlasts a new driver or system.
struct Venue {
  static Venue Of(const store::Result& run);

  std::string machine;
  std::string protocol_digest;
  Metric metric;

  auto operator<=>(const Venue&) const = default;
};

// Returns text by which runs sort by operation, then by machine and protocol, and then by sizes.
std::string ReadingOrder(const store::Result& run);

// Entrants that share a rank though they were not all timed together, so that only the machine's
// drift keeps them from being told apart.
struct UnsettledTie {
  std::string sentence;
  std::vector<std::string> command;  // The words of the one that settles it.
};

// `group` is ranked runs of one comparison group, best first.
std::vector<UnsettledTie> UnsettledTies(std::span<const store::Result> group);

}  // namespace kerneldb::query
