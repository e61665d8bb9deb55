#include "db/import/table_layout.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"

namespace kerneldb {
namespace {

// In the order in which one is preferred for ranking. Its latency is in milliseconds.
constexpr std::pair<std::string_view, std::string_view> kTritonBenchMetrics[] = {
    {"latency", "ms"}, {"tflops", "TFLOPS"}, {"gbps", "GB/s"}};

bool IsOneOf(const std::string& title, std::initializer_list<std::string_view> folded) {
  return std::ranges::count(folded, Fold(title)) > 0;
}

// Returns "a" and "std" for "a_std", "a-std" or "a std".
std::pair<std::string, std::string> StemAndEnding(const std::string& title) {
  const size_t mark = title.find_last_of("_- ");
  if (mark == title.npos || mark == 0) return {title, ""};
  return {title.substr(0, mark), title.substr(mark + 1)};
}

// Such as "speedup", "a vs b" or "max_abs_err", which is neither a time nor a rate.
bool IsComparison(const std::string& title) {
  const auto [stem, ending] = StemAndEnding(title);
  return Fold(title).find("speedup") != title.npos || Lower(title).find(" vs") != title.npos ||
         IsOneOf(ending.empty() ? title : ending, {"ratio", "diff", "err", "error"});
}

size_t WidthOf(const CsvTable::Line& line) {
  size_t width = line.cells.size();
  while (line[width - 1].empty()) --width;
  return width;
}

// Returns where " (time (ms))" starts in "Torch (compiled) (time (ms))", or npos.
size_t OpeningOfLabel(std::string_view title) {
  int depth = 0;
  for (size_t at = title.size(); (title.ends_with(')') || title.ends_with(']')) && at-- > 1;) {
    if (title[at] == ')' || title[at] == ']') ++depth;
    if (title[at] == '(' || title[at] == '[') --depth;
    if (depth == 0) return title[at - 1] == ' ' ? at - 1 : at;
  }
  return title.npos;
}

// Takes the unit off "Torch (ms)" or "torch_ms". Newer versions of Triton end each title with the
// plot's label, in brackets. The endings of "kernel_s" and "tile_kb" stay, as parts of names.
std::optional<Unit> TakeUnit(std::string& title) {
  const size_t bracket = OpeningOfLabel(title);
  const auto [stem, ending] = StemAndEnding(title);
  const bool has_label = bracket != title.npos;
  std::optional<Unit> unit = UnitOfTitle(has_label ? title.substr(bracket) : title);
  if (!unit || (!has_label && (ending.size() < 2 || unit->metric == "memory"))) return std::nullopt;
  title.resize(has_label ? bracket : stem.size());
  return unit;
}

// Takes "ms", "(ms)" or "[ms]".
std::optional<Unit> UnitAlone(std::string_view cell) {
  const bool is_bracketed = cell.size() > 2 && (cell.starts_with('(') || cell.starts_with('['));
  return UnitNamed(is_bracketed ? cell.substr(1, cell.size() - 2) : cell);
}

bool IsLineOfUnits(const CsvTable::Line& line) {
  return std::ranges::all_of(line.cells, [](const std::string& cell) {
    return IsBlankFigure(cell) || cell.find_first_not_of("-[]()") == cell.npos || UnitAlone(cell);
  });
}

// Such as "small,OOM,n/a", which has no number, and yet is no header.
bool IsWithoutAnyFigure(const CsvTable::Line& line) {
  const std::string& last = line[WidthOf(line) - 1];
  return IsBlankFigure(last) || TellsOfFailure(last);
}

class LayoutFinder {
 public:
  LayoutFinder(const CsvTable& table, const ImportFile& file) : table_(table), file_(file) {
    if (const auto name = file.options.Text("unit"); name && !(unit_ = UnitNamed(*name))) {
      throw UsageError("--unit takes a unit such as {}; not '{}'", kUnitExamples, *name);
    }
  }

  TableLayout Find() {
    FindHeader();
    for (size_t i = 0; i < width_; ++i) {
      if (!IsEmptyOrIndex(i)) free_.push_back(i);
    }
    const Options& options = file_.options;
    if (const auto title = options.Text("entrant")) layout_.entrant = Take(*title, "entrant");
    std::optional<size_t> value;
    if (const auto title = options.Text("value")) value = Take(*title, "value");
    if (layout_.entrant && !value) {
      throw UsageError("{}: with --entrant, name the column of figures with --value", file_.Name());
    }
    FindAxes();
    std::erase_if(free_, [&](size_t column) { return TakeUnlessFigures(column, !value); });
    if (value) {
      layout_.results = {{*value, UnitFor(*value, UnitOfTitle(layout_.Title(*value)))}};
      for (const size_t other : free_) {
        layout_.results[0].details.emplace_back(layout_.Title(other), other);
      }
    } else if (!FindTritonBenchResults()) {
      FindWideResults();
    }
    return layout_;
  }

 private:
  bool IsNumber(const std::string& cell) const { return table_.NumberIn(cell).has_value(); }

  // Titles and notes are narrower than the table. Of the full lines, the header is the last before
  // any figure or failure, or the first if entrants are named by numbers. A line of units may
  // follow.
  void FindHeader() {
    std::vector<size_t> widths;
    for (const CsvTable::Line& line : table_.lines) {
      if (WidthOf(line) > 1) widths.push_back(WidthOf(line));
    }
    std::ranges::sort(widths);
    const size_t usual = widths.empty() ? 1 : widths[widths.size() / 2];
    for (const CsvTable::Line& line : table_.lines) {
      if (layout_.header != nullptr && &line == layout_.header + 1 && IsLineOfUnits(line)) {
        units_ = &line;
        break;
      }
      if (WidthOf(line) < usual) continue;
      if (layout_.header != nullptr && IsWithoutAnyFigure(line)) break;
      const bool has_number = table_.HasNumber(line);
      // "N,16,32" above "1024,0.5,0.7"
      const bool heads_sizes = layout_.header == nullptr && &line != &table_.lines.back() &&
                               !IsNumber(line[0]) && IsNumber((&line)[1][0]);
      if (!has_number || heads_sizes) layout_.header = &line;
      if (has_number) break;
    }
    if (layout_.header == nullptr) {
      throw Error(
          "{}: a table needs a header that names each of its columns, such as "
          "N,Triton,Torch; a decimal comma needs quotes, or semicolons between the cells",
          file_.Name());
    }
    layout_.rows = std::span((units_ != nullptr ? units_ : layout_.header) + 1,
                             table_.lines.data() + table_.lines.size());
    for (const CsvTable::Line& line : layout_.rows) width_ = std::max(width_, WidthOf(line));
    width_ = std::max(width_, WidthOf(*layout_.header));
  }

  // pandas saves the numbers of its rows in a column without a title.
  bool IsEmptyOrIndex(size_t column) const {
    const std::string& title = (*layout_.header)[column];
    if (!title.empty() && !title.starts_with("Unnamed: ")) return false;
    return std::ranges::all_of(layout_.rows, [&](const CsvTable::Line& row) {
      return row[column].empty() || row[column] == std::to_string(&row - layout_.rows.data());
    });
  }

  // Returns nothing for a column without numbers.
  std::optional<bool> HasOnlyWholeNumbers(size_t column) const {
    std::optional<bool> are_whole;
    for (const CsvTable::Line& row : layout_.rows) {
      const std::optional<double> number = table_.NumberIn(row[column]);
      if (number) are_whole = are_whole.value_or(true) && *number == std::trunc(*number);
    }
    return are_whole;
  }

  // In the wide form, an entrant may have failed at every size.
  bool HasFigures(size_t column, bool is_wide) const {
    bool has_other_text = false;
    for (const CsvTable::Line& row : layout_.rows) {
      const std::string& cell = row[column];
      if (IsNumber(cell) || LooksLikeNumber(cell.substr(0, cell.find(' ')))) return true;
      has_other_text |= !IsBlankFigure(cell) && (!is_wide || !TellsOfFailure(cell));
    }
    return !has_other_text;
  }

  // Gives a column the part that its title or its cells show, such as that of a verdict or a label.
  // Returns false, and gives it none, if it holds figures.
  bool TakeUnlessFigures(size_t column, bool is_wide) {
    const std::string& title = (*layout_.header)[column];
    if (title.empty()) {
      throw Error("{}: column {} has no title in the header, on line {}", file_.Name(), column + 1,
                  layout_.header->number);
    }
    const bool has_numbers = HasOnlyWholeNumbers(column).has_value();
    const auto is_dated = [&](const CsvTable::Line& row) {
      return row[column].empty() || ParseTime(row[column]);
    };
    const bool is_date = IsOneOf(title, {"date", "timestamp"});
    if (IsOneOf(title, {"status", "correct", "iscorrect", "correctness", "passed", "pass", "ok",
                        "success", "valid", "isvalid", "allclose"}) ||
        (!has_numbers && IsOneOf(title, {"result", "verdict", "check"}))) {
      layout_.verdicts.push_back(column);
    } else if (IsOneOf(title, {"error", "errormessage", "exception"})) {
      layout_.errors.push_back(column);
    } else if (!has_numbers && IsOneOf(title, {"unit", "units", "timeunit"})) {
      layout_.unit = column;
    } else if (IsOneOf(title, {"gpuname", "hardware"}) || (IsOneOf(title, {"gpu"}) && !is_wide)) {
      layout_.hardware = column;
    } else if (is_date && std::ranges::all_of(layout_.rows, is_dated)) {
      layout_.date = column;
    } else if (!is_date && (HasFigures(column, is_wide) || (is_wide && IsComparison(title)))) {
      return false;
    } else if (IsOneOf(title, {"dtype", "precision"})) {
      layout_.axes.push_back(column);
    } else {
      layout_.notes.push_back(column);
      file_.sink.Assume({"label", title, "a column of text", "--axes"});
      if (is_wide && !file_.options.Has("axes")) {
        file_.sink.Warn(fmt::format("the column '{}' has no figure, so it is no entrant", title));
      }
    }
    return true;
  }

  size_t Take(const std::string& title, const char* flag) {
    std::vector<std::string> titles;
    titles.reserve(free_.size());
    for (const size_t column : free_) titles.push_back(layout_.Title(column));
    auto found = std::ranges::find(titles, Trim(title));
    if (found == titles.end()) found = std::ranges::find(titles, Fold(title), Fold);
    if (found == titles.end()) {
      throw UsageError("{}: --{} names '{}', which is none of its columns ({}){}", file_.Name(),
                       flag, title, Shorten(Join(titles, ", "), 300), DidYouMean(title, titles));
    }
    const size_t column = free_[found - titles.begin()];
    std::erase(free_, column);
    return column;
  }

  void FindAxes() {
    for (const std::string& list : file_.options.Values("axes")) {
      const bool is_one_title = std::ranges::count(layout_.header->cells, list) > 0;
      for (const std::string& title : is_one_title ? std::vector{list} : Split(list, ',')) {
        layout_.axes.push_back(Take(title, "axes"));
      }
    }
    if (!layout_.axes.empty() || free_.empty()) return;
    layout_.axes = {free_.front()};
    free_.erase(free_.begin());
    const std::string title = layout_.Title(layout_.axes[0]);
    file_.sink.Assume({"axis", title, "the first column", "--axes"});
    if (!HasOnlyWholeNumbers(layout_.axes[0]).value_or(true)) {
      file_.sink.Warn(fmt::format(
          "the first column, '{}', has fractions, and is taken for the sizes; if they are "
          "elsewhere, name them with --axes",
          title));
    }
  }

  std::optional<Unit> UnitFor(size_t column, std::optional<Unit> titled) const {
    if (!titled && units_ != nullptr) titled = UnitAlone((*units_)[column]);
    const std::string title = layout_.Title(column);
    if (titled && unit_ && titled != unit_) {
      throw UsageError("{}: --unit {} does not fit the column '{}'; leave it out", file_.Name(),
                       *file_.options.Text("unit"), title);
    }
    if (titled || unit_ || layout_.unit) return titled ? titled : unit_;
    throw UsageError(
        "{}: the column '{}' does not say what its figures are; give --unit, as one of {}",
        file_.Name(), title, kUnitExamples);
  }

  // Its columns are BACKEND-METRIC.
  bool FindTritonBenchResults() {
    std::map<std::string, std::map<std::string, size_t>> backends;
    for (const size_t column : free_) {
      const std::string title = layout_.Title(column);
      const size_t dash = title.rfind('-');
      if (dash != title.npos && dash > 0) {
        backends[title.substr(0, dash)][title.substr(dash + 1)] = column;
      }
    }
    std::vector<TableLayout::Result> results;
    for (auto& [backend, columns] : backends) {
      const auto* best = std::ranges::find_if(kTritonBenchMetrics, [&](auto& metric) {
        return columns.contains(std::string(metric.first));
      });
      if (best == std::end(kTritonBenchMetrics)) return false;
      const size_t column = columns.extract(std::string(best->first)).mapped();
      const Unit usual = UnitNamed(best->second).value();
      results.push_back({column,
                         unit_ && unit_->name == usual.name ? *unit_ : usual,
                         backend,
                         {columns.begin(), columns.end()}});
    }
    for (const size_t column : results.empty() ? std::vector<size_t>() : free_) {
      if (layout_.Title(column).find('-', 1) != std::string::npos) continue;
      for (auto& result : results) result.details.emplace_back(layout_.Title(column), column);
    }
    layout_.results = results;
    return !results.empty();
  }

  // Returns the entrant that "a_std" or "a-min" is a spread of: "a", or "a_mean". A name may well
  // end with "max", so that alone makes none.
  static std::optional<std::string> EntrantOfSpread(const std::string& title,
                                                    const std::set<std::string>& titles) {
    const auto [stem, ending] = StemAndEnding(title);
    const bool is_deviation = IsOneOf(ending, {"std", "stdev", "stddev"});
    if (!is_deviation && !IsOneOf(ending, {"min", "max", "p20", "p80"})) return std::nullopt;
    const std::string start = title.substr(0, stem.size() + 1);
    for (const std::string& entrant : {stem, start + "median", start + "mean", start + "avg"}) {
      if (titles.contains(entrant)) return entrant;
    }
    return is_deviation ? std::optional(stem) : std::nullopt;
  }

  void FindWideResults() {
    std::set<std::string> titles;
    for (const size_t column : free_) {
      std::string title = layout_.Title(column);
      TakeUnit(title);
      titles.insert(title);
    }
    std::map<std::string, decltype(TableLayout::Result::details)> spreads;  // By entrant.
    for (const size_t column : free_) {
      std::string title = layout_.Title(column);
      const std::optional<Unit> unit = TakeUnit(title);
      const std::optional<std::string> entrant = EntrantOfSpread(title, titles);
      if (IsComparison(title) || (entrant && !titles.contains(*entrant))) {
        file_.sink.Skip(layout_.rows.size(),
                        fmt::format("the column {}, which is no entrant's", title));
      } else if (entrant) {
        spreads[*entrant].emplace_back(StemAndEnding(title).second, column);
      } else {
        layout_.results.push_back({column, UnitFor(column, unit), title});
      }
    }
    for (TableLayout::Result& result : layout_.results) result.details = spreads[*result.entrant];
    if (layout_.results.empty()) {
      throw Error("{}: it has no column of figures beside its sizes", file_.Name());
    }
    WarnOfFurtherSizes();
  }

  // A matrix product's table has M, N and K, and nothing marks the last two as sizes.
  void WarnOfFurtherSizes() const {
    const auto is_whole = [&](const TableLayout::Result& result) {
      return HasOnlyWholeNumbers(result.column).value_or(false);
    };
    if (file_.options.Has("axes") || !is_whole(layout_.results.front()) ||
        std::ranges::all_of(layout_.results, is_whole)) {
      return;
    }
    file_.sink.Warn(
        fmt::format("the column '{}' has only whole numbers, and is taken for an entrant; if it is "
                    "a size, name all the sizes with --axes",
                    layout_.Title(layout_.results.front().column)));
  }

  const CsvTable& table_;
  const ImportFile& file_;
  std::optional<Unit> unit_;               // That of --unit.
  const CsvTable::Line* units_ = nullptr;  // Below the header.
  TableLayout layout_;
  size_t width_ = 0;
  std::vector<size_t> free_;  // The columns that have no part yet.
};

}  // namespace

TableLayout FindLayout(const CsvTable& table, const ImportFile& file) {
  return LayoutFinder(table, file).Find();
}

}  // namespace kerneldb
