#include "db/store/internal/seat_rows.h"

namespace kerneldb::store {

void InsertSeat(Connection& db, RowId run, const Seat& seat) {
  const auto member = []<class Whole, class T>(const std::optional<Whole>& whole, T Whole::* part) {
    return whole ? std::optional((*whole).*part) : std::nullopt;
  };
  db.Execute(
      "INSERT INTO seats VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", run, seat.sitting, seat.number,
      seat.is_baseline, seat.against, member(seat.yardstick, &Yardstick::memory_ns),
      member(seat.yardstick, &Yardstick::arithmetic_ns), member(seat.drift, &Drift::fraction),
      member(seat.drift, &Drift::is_assumed), seat.warning);
  for (int64_t position = 0; const auto& [other, ratio] : seat.ratios) {
    db.Execute("INSERT INTO paired_ratios VALUES (?, ?, ?, ?, ?, ?)", run, position++, other,
               ratio.value, ratio.low, ratio.high);
  }
}

std::optional<Seat> ReadSeat(Connection& db, RowId run) {
  Query row = db.Select(
      "SELECT sitting, number, is_baseline, against, warning, memory_ns, arithmetic_ns, drift, "
      "  drift_is_assumed FROM seats WHERE run = ?",
      run);
  if (!row.Next()) return std::nullopt;
  Seat seat;
  Yardstick yardstick;
  std::optional<double> drift;
  row.Read(seat.sitting, seat.number, seat.is_baseline, seat.against, seat.warning,
           yardstick.memory_ns, yardstick.arithmetic_ns, drift);
  if (yardstick.memory_ns > 0) seat.yardstick = yardstick;
  if (drift) seat.drift = {*drift, row.Get<bool>()};

  Query ratios = db.Select(
      "SELECT seat, ratio, low, high FROM paired_ratios WHERE run = ? ORDER BY position", run);
  while (ratios.Next()) {
    auto& [other, ratio] = seat.ratios.emplace_back();
    ratios.Read(other, ratio.value, ratio.low, ratio.high);
  }
  return seat;
}

}  // namespace kerneldb::store
