// Numbers as people read them: three significant digits, in a fitting unit.
#pragma once

#include <string>
#include <string_view>

namespace kerneldb {

std::string FormatDuration(double nanoseconds);                   // 5.94 ms
std::string FormatQuantity(double value, std::string_view unit);  // 5.94 ms, 46.2 GB/s
std::string FormatRatio(double ratio);                            // 1.25×
std::string FormatPercent(double fraction);                       // 0.3%, 87%

}  // namespace kerneldb
