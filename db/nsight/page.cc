#include "db/nsight/page.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/csv.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "db/model/record.h"

namespace kerneldb::nsight {
namespace {

struct MetricCell {
  std::string section, name, unit, value;
};

class PageReader {
 public:
  PageReader(CsvTable table, std::string_view name) : table_(std::move(table)), name_(name) {
    // Other columns, such as the compute capability's "12.0", keep their point in any locale.
    table_.has_decimal_point = table_.has_decimal_comma = false;
    for (size_t i = 0; i < header().cells.size(); ++i) {
      columns_.emplace(Fold(header()[i]), i);
      if (Fold(header()[i]) != "metricvalue" && header()[i].find("__") == name.npos) continue;
      for (const CsvTable::Line& row : table_.lines) table_.NoteMarksOf(row[i]);
    }
  }

  std::vector<Launch> Read() {
    const bool is_raw = !columns_.contains("metricname");
    const CsvTable::Line* units = nullptr;
    for (const CsvTable::Line& row : std::span(table_.lines).subspan(1)) {
      if (row.cells == header().cells) {
        places_.clear();  // The page of another run follows, which numbers its launches anew.
      } else if (is_raw && Cell(row, "id").empty()) {
        units = &row;
      } else if (!Cell(row, "kernelname").empty()) {
        is_raw ? ReadRawRow(row, units) : ReadDetailsRow(row);
      }
    }
    return std::move(launches_);
  }

 private:
  const CsvTable::Line& header() const { return table_.lines.front(); }

  std::string Cell(const CsvTable::Line& row, const std::string& folded_title) const {
    return columns_.contains(folded_title) ? row[columns_.at(folded_title)] : "";
  }

  size_t LaunchOf(const CsvTable::Line& row) {
    const auto [place, is_new] = places_.try_emplace(
        {Cell(row, "id"), Cell(row, "processid"), Cell(row, "kernelname")}, launches_.size());
    if (!is_new) return place->second;
    Launch& launch = launches_.emplace_back(Launch{Cell(row, "kernelname")});
    if (const std::string grid = Cell(row, "gridsize"); !grid.empty()) {
      launch.geometry = fmt::format("grid {}, block {}", grid, Cell(row, "blocksize"));
    }
    launch.device = Cell(row, "device");
    return place->second;
  }

  void ReadDetailsRow(const CsvTable::Line& row) {
    const size_t launch = LaunchOf(row);
    if (row.cells.size() <= columns_["metricvalue"]) {
      throw Error("{}: line {} ends before its value, so the file is truncated; produce it again",
                  name_, row.number);
    }
    if (std::string advice = Cell(row, "ruledescription"); !advice.empty()) {
      launches_[launch].advice.push_back(std::move(advice));
    }
    if (Cell(row, "metricname").empty()) return;
    Add(row, launch,
        {Cell(row, "sectionname"), Cell(row, "metricname"), Cell(row, "metricunit"),
         Cell(row, "metricvalue")});
  }

  void ReadRawRow(const CsvTable::Line& row, const CsvTable::Line* units) {
    const size_t launch = LaunchOf(row);
    for (size_t i = 0; i < header().cells.size(); ++i) {
      if (header()[i].find("__") == std::string::npos) continue;
      Add(row, launch, {"", header()[i], units != nullptr ? (*units)[i] : "", row[i]});
    }
  }

  void Add(const CsvTable::Line& row, size_t index, const MetricCell& cell) {
    Launch& launch = launches_[index];
    const auto& [section, name, unit, text] = cell;
    if (name == "device__attribute_display_name") launch.gpu = text;
    // Where no other number shows what a comma is, it parts thousands, as Nsight Compute writes.
    std::optional<double> value = table_.NumberIn(text);
    if (!value && text.find(',') == text.size() - 4) {
      value = ParseNumber(Join(Split(text, ','), ""));
    }
    if (!value || !std::isfinite(*value)) {
      return launch.other_metrics.push_back(fmt::format("{}: {}", name, text));
    }
    const bool is_first = names_.emplace(index, name, unit).second;
    launch.metrics.push_back(
        {is_first ? name : fmt::format("{} ({})", name, section), *value, unit});

    if (name == "gpu__time_duration.sum" ||
        (name == "Duration" && Fold(section).find("speedoflight") != std::string::npos)) {
      launch.nanoseconds = *value * NanosecondsIn(unit, row);
    }
    if (unit != "%") return;
    if (name == "Memory Throughput" || name == "Memory [%]" ||
        name == "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed") {
      launch.memory_share = *value / 100;
    }
    if (name == "Compute (SM) Throughput" || name == "Compute (SM) [%]" ||
        name == "sm__throughput.avg.pct_of_peak_sustained_elapsed") {
      launch.arithmetic_share = *value / 100;
    }
  }

  // Older versions write "usecond" for "us".
  double NanosecondsIn(std::string_view unit, const CsvTable::Line& row) const {
    const auto scale = NanosecondsPer(unit.substr(0, unit.find("econd")));
    if (scale) return *scale;
    throw Error("{}: line {}: the duration's unit is '{}'; it must be ns, us, ms or s", name_,
                row.number, Shorten(unit, 40));
  }

  CsvTable table_;
  std::string_view name_;
  std::map<std::string, size_t> columns_;
  std::vector<Launch> launches_;
  std::map<std::array<std::string, 3>, size_t> places_;  // In launches_.
  std::set<std::tuple<size_t, std::string, std::string>> names_;
};

}  // namespace

// A spreadsheet saves it without the quotes, and perhaps with another separator.
size_t StartOfPage(std::string_view text) {
  constexpr size_t kLongestStart = 24;
  for (size_t start = 0; start < text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    if (Fold(line.substr(0, kLongestStart)).starts_with("idprocessid")) return start;
    start += line.size() + 1;
  }
  return text.npos;
}

std::vector<Launch> ReadLaunches(std::string_view text, std::string_view name) {
  const size_t start = StartOfPage(text);
  if (start == text.npos) return {};
  // What is not the page's is left as empty lines, so that messages count lines as the file does.
  std::string page(std::ranges::count(text.substr(0, start), '\n'), '\n');
  for (const std::string& line : Split(ValidUtf8(text.substr(start)), '\n')) {
    page.append(line.starts_with("==") ? "" : line) += '\n';
  }
  return PageReader(ParseCsv(page, name), name).Read();
}

std::string ErrorsIn(std::string_view text) {
  constexpr std::string_view kMark = "==ERROR==";
  std::vector<std::string> errors;
  for (const std::string& line : Split(text, '\n')) {
    if (line.starts_with(kMark)) errors.emplace_back(Trim(line.substr(kMark.size())));
  }
  return Join(errors, " ");
}

Profile ProfileOf(std::span<const Launch> launches) {
  constexpr size_t kLongestRemark = 2000;
  const Launch& longest = *std::ranges::max_element(launches, {}, &Launch::nanoseconds);
  Profile profile{.profiler = "nsight_compute",
                  .memory_share = longest.memory_share,
                  .arithmetic_share = longest.arithmetic_share,
                  .counters = longest.metrics,
                  .remarks = longest.advice};
  for (const Launch& launch : launches) {
    profile.hot_spots.push_back(
        {.function = launch.kernel, .share = launch.nanoseconds.value_or(0)});
  }
  KeepHottest(profile.hot_spots);
  if (profile.memory_share) ChooseBound(profile);
  if (!longest.other_metrics.empty()) {
    profile.remarks.push_back(
        Shorten(fmt::format("These metrics have no number. {}.", Join(longest.other_metrics, "; ")),
                kLongestRemark));
  }
  if (launches.size() > 1) {
    profile.remarks.push_back(fmt::format("The figures are those of the longest of its {}, {}.",
                                          Count(launches.size(), "launch", "launches"),
                                          Shorten(longest.kernel, kLongestName)));
  }
  return profile;
}

}  // namespace kerneldb::nsight
