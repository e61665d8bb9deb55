// Instants, in UTC and to the millisecond.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace kerneldb {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

inline Time Now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

// Reads ISO 8601: a date, or a date and time, with `T` or a space between. No zone means UTC.
// Nothing before 1970 is a time.
std::optional<Time> ParseTime(std::string_view text);

std::string FormatTime(Time time);  // 2026-03-05T08:38:15.000Z
std::string FormatDate(Time time);  // 2026-03-05

}  // namespace kerneldb
