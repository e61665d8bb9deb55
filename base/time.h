// The calendar's time, which dates runs, and the monotonic clock, which times them.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace kerneldb {

// An instant in UTC. Records keep milliseconds, so nothing finer may tell two instants apart.
using Time = std::chrono::sys_time<std::chrono::milliseconds>;

inline Time Now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

// Allows five minutes, since the clock of a file server or another machine may be a little ahead.
inline bool IsInFuture(Time time) { return time > Now() + std::chrono::minutes(5); }

// Reads ISO 8601: a date, or a date and a time with `T` or a space between. A time without a zone
// is in UTC. Returns nothing for any other text, and for years outside 1970 to 9999.
std::optional<Time> ParseTime(std::string_view text);

std::string FormatTime(Time time);  // 2026-03-05T08:38:15.000Z
std::string FormatDate(Time time);  // 2026-03-05

// CLOCK_MONOTONIC is one clock for every process, so a worker's readings compare with the
// runner's. These are inline because the workers link nothing of this library.
inline int64_t Nanoseconds(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * int64_t{1'000'000'000} + now.tv_nsec;
}

inline double Seconds(clockid_t clock = CLOCK_MONOTONIC) { return Nanoseconds(clock) * 1e-9; }

}  // namespace kerneldb
