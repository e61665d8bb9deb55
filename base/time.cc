#include "base/time.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"

namespace kerneldb {

namespace chrono = std::chrono;

std::optional<Time> ParseTime(std::string_view text) {
  std::string whole(Trim(text));
  std::ranges::replace(whole, 't', 'T');
  std::ranges::replace(whole, 'z', 'Z');

  // strptime would take "2026-3- 5" too, so a part must be just as strftime writes it.
  std::tm fields = {};
  const char* rest = whole.c_str();
  const auto take = [&](const char* format) {
    const char* end = strptime(rest, format, &fields);
    std::array<char, 16> written = {};
    strftime(written.data(), written.size(), format, &fields);
    if (end == nullptr || std::string_view(rest, end) != written.data()) return false;
    rest = end;
    return true;
  };
  if (!take("%F")) return std::nullopt;
  std::string fraction;
  if (take("T%R") || take(" %R")) {
    if (take(":%S") && (*rest == '.' || *rest == ',')) {
      fraction.assign(rest + 1, std::strspn(rest + 1, "0123456789"));
      if (!fraction.empty()) rest += 1 + fraction.size();
    }
    if (*rest == ' ') ++rest;
    const char* end = std::isspace(*rest) != 0 ? nullptr : strptime(rest, "%z", &fields);
    if (end != nullptr) rest = end;
  }
  fraction.resize(3, '0');

  const auto date = chrono::year(1900 + fields.tm_year) / (1 + fields.tm_mon) / fields.tm_mday;
  const chrono::seconds zone(fields.tm_gmtoff);
  if (rest != whole.data() + whole.size() || !date.ok() || fields.tm_sec > 60 ||
      abs(zone) >= chrono::days(1)) {
    return {};
  }
  const Time time = chrono::sys_days(date) + chrono::hours(fields.tm_hour) +
                    chrono::minutes(fields.tm_min) + chrono::seconds(fields.tm_sec) +
                    chrono::milliseconds(*ParseInteger(fraction)) - zone;
  constexpr Time kEnd = chrono::sys_days(chrono::year(10'000) / 1 / 1);  // A zone may pass it.
  return time >= Time{} && time < kEnd ? std::optional(time) : std::nullopt;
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
