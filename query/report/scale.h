// One axis of a chart: where values lie on it, and its ticks.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace kerneldb::query::report {

struct ChartAxis {
  enum Kind {
    kFromZero,
    kLog,
    kLogIfWide,  // Logarithmic if the values span more than a factor of 8.
    kSizes,      // The same, with ticks at the values themselves.
    kTime,       // Milliseconds since 1970.
  };

  std::string title;
  Kind kind = kFromZero;
  std::function<std::string(double)> label;  // Not for kTime.
};

// For values in `unit`, labelled without trailing zeros: "2.5 ms".
ChartAxis QuantityAxis(std::string title, ChartAxis::Kind kind, const std::string& unit);
// For plain numbers, followed by `suffix`.
ChartAxis NumberAxis(std::string title, ChartAxis::Kind kind, const std::string& suffix = "");

class Scale {
 public:
  struct Tick {
    double value = 0;
    std::string label;
  };

  // `values` are finite, and there is at least one.
  Scale(const ChartAxis& axis, std::vector<double> values);

  // From 0 at the low end to 100 at the high one.
  double Percent(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }
  bool logarithmic() const { return logarithmic_; }

 private:
  std::vector<double> LinearTicks();
  std::vector<double> LogTicks();
  std::vector<double> TicksAt(std::span<const double> sorted) const;
  void AddTimeTicks();

  double low_ = 0;
  double high_ = 0;
  bool logarithmic_ = false;
  std::vector<Tick> ticks_;
};

}  // namespace kerneldb::query::report
