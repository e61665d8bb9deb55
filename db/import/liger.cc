// Liger-Kernel's benchmark data. A row is one provider's speed or peak memory, for one mode, at one
// point of a sweep. The sizes that were not swept are in a JSON object, in a cell of their own.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "base/csv.h"
#include "base/error.h"
#include "base/text.h"
#include "db/import/cases.h"
#include "db/import/figures.h"
#include "db/import/formats.h"

namespace kerneldb {
namespace {

bool IsLigerHeader(std::string_view line) {
  const std::string folded = Fold(line);
  return folded.find("kernelprovider") != folded.npos &&
         folded.find("kerneloperationmode") != folded.npos &&
         folded.find("yvalue50") != folded.npos;
}

class LigerReader {
 public:
  explicit LigerReader(const ImportFile& file)
      : file_(file), table_(ParseCsv(file.content.text().ReadDocument(), file.Name())) {}

  std::vector<Case> Read() {
    std::vector<Case> cases;
    for (const CsvTable::Line& line : table_.lines) {
      line_ = &line;
      if (std::ranges::count(line.cells, "yvalue50", Fold) > 0) {
        columns_.clear();
        for (size_t i = 0; i < line.cells.size(); ++i) columns_.emplace(Fold(line[i]), i);
      } else if (!columns_.empty() && Cell("kernel_provider").empty() &&
                 Cell("y_value_50").empty()) {
        file_.sink.Skip(1, "a line of text below the table");
      } else if (!columns_.empty()) {
        AddCase(cases, ReadRow(), file_);
      }
    }
    return cases;
  }

 private:
  std::string Place() const { return fmt::format("{}: line {}", file_.Name(), line_->number); }

  const std::string& Cell(std::string_view column) const {
    const auto found = columns_.find(Fold(column));
    if (found != columns_.end()) return (*line_)[found->second];
    throw Error("{}: Liger's table has a column {}, which this one lacks", file_.Name(), column);
  }

  const std::string& Required(std::string_view column) const {
    if (Cell(column).empty()) throw Error("{}: its {} is empty", Place(), column);
    return Cell(column);
  }

  // Liger writes `nan` for a figure that it lacks, and pandas then saves nothing.
  double Figure(std::string_view column, const Unit& unit) const {
    if (IsBlankFigure(Cell(column))) return NAN;
    if (const auto number = table_.NumberIn(Cell(column))) return *number * unit.scale;
    throw NoNumber(Place(), column, Cell(column));
  }

  // The configuration may repeat the swept size, or have the mode of an earlier sweep.
  NamedWorkload Subject() const {
    NamedWorkload subject{Required("kernel_name")};
    const std::string& swept = Required("x_name");
    const std::optional<double> x = table_.NumberIn(Required("x_value"));
    x ? subject.AddNumber(swept, *x) : subject.AddWord(swept, Cell("x_value"));
    const std::string& text = Cell("extra_benchmark_config_str");
    if (IsBlankFigure(text)) return subject;
    const Json config = ParseJsonLine(text, Place() + ", its configuration", /*takes_nan=*/true);
    if (!config.is_object()) throw Error("{}: its configuration must be a JSON object", Place());
    for (const auto& [key, value] : config.items()) {
      if (key == swept || key == "mode" || value.is_null()) continue;
      const std::string word = PlainText(value);
      if (const auto dtype = key == "dtype" ? FloatTypeNamed(word) : std::nullopt) {
        subject.SetPrecision(*dtype);
      } else {
        value.is_number() ? subject.AddNumber(key, value) : subject.AddWord(key, word);
      }
    }
    return subject;
  }

  // The version is that of Liger, and says nothing of the providers that it is compared with.
  ImportedEntrant Entrant() const {
    const std::string name = ShortenApart(Required("kernel_provider"), kLongestName);
    const bool is_ligers = name.starts_with("liger");
    ImportedEntrant entrant{
        name, file_.options.Text("project").value_or(is_ligers ? "Liger-Kernel" : name), "python"};
    if (is_ligers && !Cell("liger_version").empty()) {
      entrant.version = Shorten(Cell("liger_version"), 100);
    }
    return entrant;
  }

  Case ReadRow() const {
    const std::string& mode = Required("kernel_operation_mode");
    const std::optional<Unit> unit = UnitNamed(Required("metric_unit"));
    if (!unit) {
      throw Error("{}: its metric_unit, '{}', is none of {}", Place(), Cell("metric_unit"),
                  kUnitExamples);
    }
    Case c{.subject = Subject(),
           .protocol = {"cuda_events", Identifier("liger_" + Shorten(mode, 60)), "median"},
           .entrant = Entrant(),
           .hardware = IdentifyGpu(Cell("gpu_name")),
           .date = file_.StatedDate(ParseTime(Cell("timestamp")), Cell("timestamp"),
                                    fmt::format("line {}'s timestamp", line_->number))};
    const auto [title, number] = std::pair(Cell("x_name"), table_.NumberIn(Cell("x_value")));
    c.name = fmt::format("{}/{}/{}/{}={}", c.subject.operation, mode, Cell("metric_name"), title,
                         number ? fmt::format("{}", *number) : Cell("x_value"));
    c.labels["liger_version"] = Cell("liger_version");
    SetFigure(c, *unit, Figure("y_value_50", *unit));
    // These are the spread of its samples, and no interval of the median.
    for (const auto& [column, statistic] :
         {std::pair("y_value_20", "p20"), {"y_value_80", "p80"}}) {
      c.measurements.push_back({c.metric, c.unit, statistic, Figure(column, *unit)});
    }
    return c;
  }

  const ImportFile& file_;
  const CsvTable table_;
  std::map<std::string, size_t> columns_;  // By their folded titles.
  const CsvTable::Line* line_ = nullptr;
};

}  // namespace

// Liger's own sources and manual name these columns too, but not all on one of their first lines.
bool IsLiger(const ImportFile& file) {
  constexpr size_t kTitleAndHeaderBytes = 2000;
  return file.content.is_plain_text() &&
         std::ranges::any_of(Split(file.content.head().substr(0, kTitleAndHeaderBytes), '\n'),
                             IsLigerHeader);
}

void ImportLiger(const ImportFile& file) {
  ImportCases(LigerReader(file).Read(),
              {.harness = {"liger-kernel", "Liger-Kernel benchmarks"},
               .repository = "https://github.com/linkedin/Liger-Kernel"},
              file);
}

}  // namespace kerneldb
