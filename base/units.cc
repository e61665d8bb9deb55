#include "base/units.h"

#include <fmt/core.h>

#include <cmath>
#include <initializer_list>

#include "base/text.h"

namespace kerneldb {
namespace {

// Each of `steps` stands for a thousand of the one before.
std::string Scaled(double value, std::initializer_list<std::string_view> steps) {
  const auto* step = steps.begin();
  for (; std::abs(value) >= 999.5 && step + 1 != steps.end(); ++step) value /= 1000;
  return fmt::format("{} {}", FormatNumber(value), *step);
}

}  // namespace

std::optional<double> NanosecondsPer(std::string_view unit) {
  if (unit == "ns") return 1;
  if (unit == "us") return 1e3;
  if (unit == "ms") return 1e6;
  if (unit == "s") return 1e9;
  return std::nullopt;
}

std::string FormatDuration(double nanoseconds) {
  return Scaled(nanoseconds, {"ns", "µs", "ms", "s"});
}

std::string FormatQuantity(double value, std::string_view unit) {
  if (const auto scale = NanosecondsPer(unit)) return FormatDuration(value * *scale);
  if (unit == "ratio" || unit == "fraction") return FormatNumber(value);

  // Some harnesses' megabytes have 2^20 bytes and some 10^6, so they are kept as they were given.
  if (unit == "kb" || unit == "mb" || unit == "gb") {
    return fmt::format("{} {}B", FormatNumber(value), static_cast<char>(std::toupper(unit[0])));
  }

  const size_t per = unit.find("_per_s");
  const std::string_view counted = unit.substr(0, per);
  std::string text = Scaled(value, {"", "k", "M", "G", "T", "P"});
  if (counted == "bytes") {
    text += 'B';
  } else if (counted == "flop" || counted == "flops") {
    text += "FLOP";
  } else {
    text = fmt::format("{} {}", Trim(text), counted);
  }
  return per == std::string_view::npos ? text : text + "/s";
}

std::string FormatNumber(double value) {
  const double size = std::abs(value);
  if (size != 0 && size < 0.9995) return fmt::format("{:#.3g}", value);
  return fmt::format("{:.{}f}", value, size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
}

std::string FormatDays(double days) {
  if (days >= 1) return Count(std::llround(days), "day");
  return days * 24 >= 1 ? Count(std::llround(days * 24), "hour")
                        : fmt::format("{:.0f} min", days * 24 * 60);
}

std::string FormatRatio(double ratio) { return FormatNumber(ratio) + "×"; }

std::string FormatPercent(double fraction) {
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.0995 ? 1 : 0);
}

}  // namespace kerneldb
