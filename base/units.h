// Units, and numbers as people read them.
//
// A unit is spelt as records spell it: "ns", "bytes", "bytes_per_s". The formatted text has three
// significant digits and is for people alone; programs are always given the unrounded number.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kerneldb {

// Returns how many nanoseconds one `unit` is, or nothing if it is no unit of time.
std::optional<double> NanosecondsPer(std::string_view unit);

std::string FormatDuration(double nanoseconds);                   // 5.94 ms
std::string FormatQuantity(double value, std::string_view unit);  // 5.94 ms, 46.2 GB/s
std::string FormatNumber(double value);                           // 46.2
std::string FormatDays(double days);                              // 12 days, 3 hours
std::string FormatRatio(double ratio);                            // 1.25×
std::string FormatPercent(double fraction);                       // 0.3%, 87%

}  // namespace kerneldb
