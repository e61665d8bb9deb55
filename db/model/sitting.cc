#include "db/model/sitting.h"

#include <algorithm>
#include <cmath>

namespace kerneldb {
namespace {

std::optional<Estimate> StoredRatio(const Seat& seat, int64_t other) {
  const auto found = std::ranges::find(seat.ratios, other, &PairedRatio::seat);
  return found == seat.ratios.end() ? std::nullopt : std::optional(found->ratio);
}

}  // namespace

std::optional<Estimate> RatioBetween(const Seat& a, const Seat& b) {
  if (a.sitting != b.sitting || a.number == b.number) return std::nullopt;
  if (const auto ratio = StoredRatio(a, b.number)) return ratio;
  if (const auto ratio = StoredRatio(b, a.number)) return ratio->Inverse();
  const auto first = StoredRatio(a, kSharedSeat), second = StoredRatio(b, kSharedSeat);
  if (!first || !second) return std::nullopt;
  return Product(*first, second->Inverse());
}

}  // namespace kerneldb
