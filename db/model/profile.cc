#include "db/model/profile.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
#include "db/model/record.h"

namespace kerneldb {

void KeepHottest(std::vector<HotSpot>& spots) {
  constexpr size_t kMostSpots = 10;
  constexpr double kLeastShare = 0.005;
  std::map<std::tuple<decltype(HotSpot::file), decltype(HotSpot::line), std::string>, HotSpot>
      places;
  double total = 0;
  for (HotSpot& spot : spots) {
    if (!(spot.share > 0)) continue;
    total += spot.share;
    spot.function = Shorten(ValidUtf8(spot.function), kLongestName);
    if (spot.file) spot.file = Shorten(ValidUtf8(*spot.file), kLongestName);
    const auto [place, is_new] =
        places.try_emplace({spot.file, spot.line, spot.line ? "" : spot.function}, spot);
    if (!is_new) place->second.share += spot.share;
  }
  spots.clear();
  for (auto& [place, spot] : places) {
    spot.share /= total;
    if (spot.share >= kLeastShare) spots.push_back(std::move(spot));
  }
  std::ranges::stable_sort(spots, std::greater(), &HotSpot::share);
  spots.resize(std::min(spots.size(), kMostSpots));
}

void ChooseBound(Profile& profile) {
  if (profile.arithmetic_share || profile.memory_share >= 0.5) {
    profile.bound = profile.memory_share >= profile.arithmetic_share ? "memory" : "arithmetic";
  }
}

}  // namespace kerneldb
