#include "query/report/scale.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/time.h"
#include "base/units.h"

namespace kerneldb::query::report {
namespace {

// As many labels as fit side by side on a phone.
constexpr double kMostIntervals = 5;

// The least of 1, 2 or 5 times a power of ten that is at least `value`.
double RoundUp(double value) {
  const double decade = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= value * (1 - 1e-9)) return factor * decade;
  }
  return 10 * decade;
}

double RoundDown(double value) { return 1 / RoundUp(1 / value); }

std::string WithoutTrailingZeros(std::string text) {
  const size_t end = std::min(text.find(' '), text.size());
  if (text.find('.') >= end || text.find('e') < end) return text;
  const size_t last = text.find_last_not_of('0', end - 1);
  const size_t cut = text[last] == '.' ? last : last + 1;
  return text.erase(cut, end - cut);
}

}  // namespace

ChartAxis QuantityAxis(std::string title, ChartAxis::Kind kind, const std::string& unit) {
  return {std::move(title), kind, [unit](double value) {
            return value == 0 ? "0" : WithoutTrailingZeros(FormatQuantity(value, unit));
          }};
}

ChartAxis NumberAxis(std::string title, ChartAxis::Kind kind, const std::string& suffix) {
  return {std::move(title), kind,
          [suffix](double value) { return fmt::format("{:.9g}{}", value, suffix); }};
}

Scale::Scale(const ChartAxis& axis, std::vector<double> values) {
  std::ranges::sort(values);
  low_ = axis.kind == ChartAxis::kFromZero ? std::min(values.front(), 0.0) : values.front();
  high_ = values.back();
  if (axis.kind == ChartAxis::kTime) {
    AddTimeTicks();
    return;
  }
  const bool is_wide = high_ > 8 * low_;
  logarithmic_ = low_ > 0 && (axis.kind == ChartAxis::kLog || is_wide);
  const std::vector<double> ticks = axis.kind == ChartAxis::kSizes && low_ < high_ ? TicksAt(values)
                                    : logarithmic_                                 ? LogTicks()
                                                                                   : LinearTicks();
  for (const double value : ticks) ticks_.push_back({value, axis.label(value)});
}

double Scale::Percent(double value) const {
  if (!logarithmic_) return 100 * (value - low_) / (high_ - low_);
  return 100 * std::log(std::max(value, low_) / low_) / std::log(high_ / low_);
}

// Labels have three digits, so the axis spans at least 4% of its values.
std::vector<double> Scale::LinearTicks() {
  const double least_span = high_ == 0 ? 1 : 0.04 * std::abs(high_);
  if (const double lack = least_span - (high_ - low_); lack > 0) {
    low_ -= low_ == 0 ? 0 : lack / 2;
    high_ = low_ + least_span;
  }
  const double step = RoundUp((high_ - low_) / kMostIntervals);
  const int64_t first = std::llround(std::floor(low_ / step + 1e-9));
  const int64_t last = std::llround(std::ceil(high_ / step - 1e-9));
  std::vector<double> ticks;
  for (int64_t i = first; i <= last; ++i) ticks.push_back(static_cast<double>(i) * step);
  low_ = ticks.front();
  high_ = ticks.back();
  return ticks;
}

std::vector<double> Scale::LogTicks() {
  low_ = RoundDown(low_ / 1.02);
  high_ = RoundUp(high_ * 1.02);
  const double decades = std::log10(high_ / low_);
  std::vector<double> ticks;
  if (decades < 2) {
    for (ticks = {low_}; ticks.back() < high_ * 0.99;) {
      ticks.push_back(RoundUp(ticks.back() * 1.01));
    }
    return ticks;
  }
  const int stride = static_cast<int>(std::ceil(decades / kMostIntervals));
  for (int power = static_cast<int>(std::ceil(std::log10(low_) - 1e-9));
       power <= std::log10(high_) + 1e-9; power += stride) {
    ticks.push_back(std::pow(10, power));
  }
  return ticks;
}

std::vector<double> Scale::TicksAt(std::span<const double> sorted) const {
  std::vector<double> ticks = {sorted.front()};
  for (const double value : sorted) {
    if (Percent(value) - Percent(ticks.back()) >= 99 / kMostIntervals) ticks.push_back(value);
  }
  return ticks;
}

void Scale::AddTimeTicks() {
  constexpr double kMinute = 60'000;
  constexpr double kDay = 1440 * kMinute;
  const double margin = std::max(0.02 * (high_ - low_), 1000.0);
  low_ = std::max(low_ - margin, 0.0);
  high_ += margin;
  const double least_step = (high_ - low_) / 3.5;
  double step = 1000;
  for (const double factor :
       {2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 21600, 43200}) {
    if (step < least_step) step = 1000 * factor;
  }
  if (step < least_step) step = kDay * std::ceil(least_step / kDay);
  for (int64_t i = std::llround(std::ceil(low_ / step)); static_cast<double>(i) * step <= high_;
       ++i) {
    const double value = static_cast<double>(i) * step;
    const std::string text = FormatTime(Time(Time::duration(std::llround(value))));
    ticks_.push_back(
        {value, step >= kDay ? text.substr(0, 10) : text.substr(11, step < kMinute ? 8 : 5)});
  }
}

}  // namespace kerneldb::query::report
