#include "query/answers/best.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"
#include "db/model/facts.h"
#include "db/store/records.h"
#include "query/answers/standing.h"
#include "query/answers/wording.h"

namespace kerneldb::query {
namespace {

using WantedShape = std::map<std::string, double>;

// Takes the sizes that may be approached out of the filter, and returns every combination of them.
std::vector<WantedShape> TakeWantedShapes(Filter& filter) {
  constexpr size_t kMostShapes = 10'000;
  std::vector<WantedShape> shapes(1);
  for (SizeCondition& size : filter.sizes) {
    const std::string name = Identifier(size.name);
    if (size.relation != SizeCondition::kEqual || !size.words.empty()) continue;
    if (shapes.front().contains(name)) {
      throw UsageError("--set names {0} twice; for either value, write {0}=A,B", size.name);
    }
    if (shapes.size() * size.numbers.size() > kMostShapes) {
      throw UsageError("--set makes over {}; shorten the lists", Count(kMostShapes, "shape"));
    }
    std::vector<WantedShape> longer;
    for (const WantedShape& shape : shapes) {
      for (const double number : size.numbers) longer.emplace_back(shape)[name] = number;
    }
    shapes = std::move(longer);
    size.relation = SizeCondition::kAny;
  }
  return shapes;
}

std::vector<Winner> WinnersOf(const store::Database& database, const Filter& filter,
                              Contest contest) {
  std::map<int64_t, store::Contender> by_group;
  store::ForEachContender(database, filter, [&](const store::Contender& run) {
    const auto held = by_group.find(run.group_row);
    if (held != by_group.end() && !run.Beats(held->second)) return;
    if (contest == Contest::kRunsWithDefines && store::DefinesOf(database, run.run_row).empty()) {
      return;
    }
    by_group[run.group_row] = run;
  });
  std::map<std::pair<Venue, int64_t>, std::pair<store::Contender, store::Result>> by_place;
  for (const auto& [group, contender] : by_group) {
    const store::Result run = store::ResultOfRow(database, contender.run_row);
    auto& held =
        by_place.try_emplace({Venue::Of(run), run.workload_row}, contender, run).first->second;
    if (contender.Beats(held.first)) held = {contender, run};
  }
  std::vector<Winner> winners;
  winners.reserve(by_place.size());
  for (auto& [place, held] : by_place) {
    winners.push_back(
        {.run = std::move(held.second), .sizes = store::SizesOf(database, place.second)});
  }
  return winners;
}

// How a workload's sizes lie to the wanted ones.
struct Offset {
  int differences = 0;
  double distance = 0;
  double excess = 0;

  Winner::Match side() const {
    return differences == 0 ? Winner::kExact : excess < 0 ? Winner::kBelow : Winner::kAbove;
  }
};

enum class Compared { kConstants, kVariables };

// Sizes are apart by their ratio. asinh is a logarithm that also takes zero and negative scalars.
Offset OffsetOf(const Winner& winner, const WantedShape& wanted, Compared compared) {
  Offset offset;
  for (const auto& [name, value] : wanted) {
    const store::SizeValue& size = winner.sizes.at(name);
    if (IsSameSize(value, size.value) || size.is_constant != (compared == Compared::kConstants)) {
      continue;
    }
    const double step = std::asinh(size.value) - std::asinh(value);
    ++offset.differences;
    offset.distance += std::abs(step);
    offset.excess += step;
  }
  return offset;
}

// Keeps the nearest of all; and of those that differ in the fewest sizes, the nearest on each side.
void KeepNearest(std::vector<Winner*>& winners, const WantedShape& wanted, Compared compared) {
  std::map<std::pair<int, Winner::Match>, double> nearest;
  double nearest_of_all = INFINITY;
  for (const Winner* winner : winners) {
    const Offset offset = OffsetOf(*winner, wanted, compared);
    double& least =
        nearest.try_emplace({offset.differences, offset.side()}, offset.distance).first->second;
    least = std::min(least, offset.distance);
    nearest_of_all = std::min(nearest_of_all, offset.distance);
  }
  std::erase_if(winners, [&](const Winner* winner) {
    const Offset offset = OffsetOf(*winner, wanted, compared);
    const bool differs_least = offset.differences == nearest.begin()->first.first;
    return offset.distance !=
           (differs_least ? nearest.at({offset.differences, offset.side()}) : nearest_of_all);
  });
}

// Constants choose among operations, as hidden_size does among rmsnorm_h2048 and rmsnorm_h4096.
// Then each operation that is left looks among its own workloads.
std::vector<Winner> NearestTo(const std::vector<WantedShape>& shapes, std::vector<Winner> winners) {
  std::map<Winner*, Winner::Match> matches;
  for (const WantedShape& wanted : shapes) {
    std::vector<Winner*> all;
    all.reserve(winners.size());
    for (Winner& winner : winners) all.push_back(&winner);
    KeepNearest(all, wanted, Compared::kConstants);
    std::map<std::tuple<std::string, Venue, store::Result::Text>, std::vector<Winner*>> families;
    for (Winner* winner : all) {
      const store::Result& run = winner->run;
      families[{OperationOf(run), Venue::Of(run), run.dtype}].push_back(winner);
    }
    for (auto& [key, family] : families) {
      KeepNearest(family, wanted, Compared::kVariables);
      for (Winner* winner : family) {
        Winner::Match side = OffsetOf(*winner, wanted, Compared::kVariables).side();
        if (side == Winner::kExact) side = OffsetOf(*winner, wanted, Compared::kConstants).side();
        Winner::Match& match = matches.try_emplace(winner, side).first->second;
        match = std::min(match, side);
      }
    }
  }
  std::vector<Winner> nearest;
  for (const auto& [winner, match] : matches) {
    nearest.emplace_back(std::move(*winner)).match = match;
  }
  return nearest;
}

}  // namespace

std::string_view Winner::MatchName() const {
  constexpr std::string_view kNames[] = {"exact", "below", "above"};
  return kNames[match];
}

std::vector<Winner> FindBest(const store::Database& database, const Filter& filter,
                             Contest contest) {
  Filter open = filter;
  const std::vector<WantedShape> shapes = TakeWantedShapes(open);
  std::vector<Winner> winners;
  store::ReadTogether(database, [&] {
    winners = NearestTo(shapes, WinnersOf(database, open, contest));
    SortBy(winners, [](const Winner& winner) { return ReadingOrder(winner.run); });
    if (filter.limit && *filter.limit < std::ssize(winners)) winners.resize(*filter.limit);
    for (Winner& winner : winners) {
      const Digest implementation = Digest::Parse(winner.run.implementation_digest).value();
      winner.source_url =
          SourceUrlOf(store::LoadRecord(database, Kind::kImplementation, implementation));
      winner.defines = store::DefinesOf(database, winner.run.run_row);
    }
  });
  return winners;
}

}  // namespace kerneldb::query
