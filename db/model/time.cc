#include "db/model/time.h"

#include <fmt/compile.h>

#include "db/model/text.h"

namespace kerneldb {
namespace {

namespace chrono = std::chrono;

// Takes fields off the front of a timestamp, and remembers whether one was malformed.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  bool Accept(std::string_view any_of) {
    if (rest_.empty() || any_of.find(rest_.front()) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void Expect(std::string_view any_of) { valid_ &= Accept(any_of); }
  bool AtDigit() const { return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; }

  int Number(int digits, int most) {
    int number = 0;
    for (; digits > 0 && AtDigit(); --digits, rest_.remove_prefix(1)) {
      number = 10 * number + (rest_.front() - '0');
    }
    valid_ &= digits == 0 && number <= most;
    return number;
  }

  bool Finished() const { return valid_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool valid_ = true;
};

chrono::milliseconds ScanTimeOfDay(TimeScanner& in) {
  chrono::milliseconds time = chrono::hours(in.Number(2, 23));
  in.Expect(":");
  time += chrono::minutes(in.Number(2, 59));
  if (!in.Accept(":")) return time;
  time += chrono::seconds(in.Number(2, 60));
  if (!in.Accept(".,")) return time;
  int unit = 100;
  do {
    time += chrono::milliseconds(unit * in.Number(1, 9));
    unit /= 10;
  } while (in.AtDigit());
  return time;
}

chrono::minutes ScanZone(TimeScanner& in) {
  in.Accept(" ");
  const bool east = in.Accept("+");
  if (!east && !in.Accept("-")) {
    in.Accept("Zz");
    return {};
  }
  chrono::minutes offset = chrono::hours(in.Number(2, 23));
  if (in.Accept(":") || in.AtDigit()) offset += chrono::minutes(in.Number(2, 59));
  return east ? offset : -offset;
}

}  // namespace

std::optional<Time> ParseTime(std::string_view text) {
  TimeScanner in(Trim(text));
  const chrono::year year(in.Number(4, 9999));
  in.Expect("-");
  const chrono::month month(in.Number(2, 12));
  in.Expect("-");
  const chrono::year_month_day date(year, month, chrono::day(in.Number(2, 31)));
  if (!date.ok()) return std::nullopt;

  Time time = chrono::sys_days(date);
  if (in.Accept("Tt ")) {
    time += ScanTimeOfDay(in);
    time -= ScanZone(in);
  }
  constexpr Time kEnd = chrono::sys_days(chrono::year(10'000) / 1 / 1);  // A zone may pass it.
  if (!in.Finished() || time < Time{} || time >= kEnd) return std::nullopt;
  return time;
}

std::string FormatTime(Time time) {
  const chrono::hh_mm_ss clock(time - chrono::floor<chrono::days>(time));
  return fmt::format(FMT_COMPILE("{}T{:02}:{:02}:{:02}.{:03}Z"), FormatDate(time),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

std::string FormatDate(Time time) {
  const chrono::year_month_day date(chrono::floor<chrono::days>(time));
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

}  // namespace kerneldb
