// Any table of results. Nothing in it marks it as one, so it is read only where flags ask for that,
// or its titles have units. table_layout.h says what its columns are, and this reads its rows.

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/text.h"
#include "db/import/failures.h"
#include "db/import/formats.h"
#include "db/import/table_layout.h"

namespace kerneldb {
namespace {

// Returns the parts of "(1024, 12800)", as tritonbench writes sizes. Any other text is one part.
std::vector<std::string> TupleParts(const std::string& text) {
  if (!text.starts_with('(') || text.find_first_of("()", 1) != text.size() - 1) return {text};
  std::vector<std::string> parts = Split(text.substr(1, text.size() - 2), ',');
  for (std::string& part : parts) part = Trim(part);
  if (parts.size() > 1 && parts.back().empty()) parts.pop_back();
  return parts;
}

// Whether a cell in a column of verdicts says that its row counts, or says nothing.
bool IsGoodVerdict(const std::string& cell, bool is_status) {
  // A search for faster kernels logs "keep" or "discard" for each candidate that ran.
  constexpr std::string_view kGood =
      " ok pass passed success succeeded successful done complete completed finished correct valid "
      "true wahr vrai yes y ✓ ✔ ✔️ ✅ 100% keep kept discard baseline skip skipped unsupported ";
  // "passed (max error 1e-6)" is good, but not "completed with errors".
  const std::string lower = Lower(cell);
  if (lower.find("errors") != lower.npos || lower.find("fail") != lower.npos) return false;
  const std::string word = lower.substr(0, lower.find_first_of(" :("));
  const std::vector<std::string> counts = Split(cell, '/');  // "5/5"
  return IsBlankFigure(cell) || kGood.find(' ' + word + ' ') != kGood.npos ||
         ParseNumber(cell) == (is_status ? 0 : 1) ||
         (counts.size() == 2 && counts[0] == counts[1] && ParseInteger(counts[0]) > 0);
}

bool IsNegative(const std::string& cell) {
  constexpr std::string_view kWords[] = {"false", "no", "n", "incorrect", "wrong", "mismatch"};
  return std::ranges::count(kWords, Lower(cell)) > 0;
}

class TableReader {
 public:
  explicit TableReader(const ImportFile& file)
      : file_(file),
        table_(ParseCsv(file.content.text().ReadDocument(), file.Name())),
        layout_(FindLayout(table_, file)),
        operation_(OperationName()) {}

  std::vector<Case> Read() {
    for (const CsvTable::Line& row : layout_.rows) {
      if (row.cells == layout_.header->cells) continue;
      if (IsAnotherHeader(row)) {
        throw Error("{} starts another table, with other columns; give each a file of its own",
                    Place(row));
      }
      if (IsNoResult(row)) {
        file_.sink.Skip(1, "a note or a sum below the table");
        continue;
      }
      const Case common = CommonPart(row);
      CheckToldApart(row, common);
      for (size_t i = 0; i < layout_.results.size(); ++i) ReadResult(row, i, common);
    }
    return std::move(cases_);
  }

 private:
  std::string Place(const CsvTable::Line& row) const {
    return fmt::format("{}: line {}", file_.Name(), row.number);
  }

  std::string OperationName() const {
    if (const auto given = file_.options.Text("op")) return *given;
    const std::optional<std::string> stem = file_.Stem();
    if (!stem) throw UsageError("{}: name the table's operation with --op", file_.Name());
    file_.sink.Assume({"operation", *stem, "the file's name", "--op"});
    return *stem;
  }

  bool IsAnotherHeader(const CsvTable::Line& row) const {
    const auto has_title = [&](size_t axis) {
      return !row[axis].empty() && Fold(row[axis]) == Fold((*layout_.header)[axis]);
    };
    return !row[1].empty() && std::ranges::any_of(layout_.axes, has_title) &&
           !table_.HasNumber(row);
  }

  bool IsNoResult(const CsvTable::Line& row) const {
    constexpr std::string_view kSums[] = {"average", "avg", "geomean", "hashes",
                                          "mean",    "sum", "total"};
    const auto first = std::ranges::find_if_not(row.cells, &std::string::empty);
    const bool is_alone = std::all_of(first + 1, row.cells.end(), std::mem_fn(&std::string::empty));
    const bool has_sizes = !layout_.axes.empty() && table_.NumberIn(row[layout_.axes[0]]);
    const bool names_entrant = layout_.entrant && &row[*layout_.entrant] == &*first;
    return !has_sizes && (is_alone || (std::ranges::count(kSums, Fold(*first)) > 0 &&
                                       IsSumsName(row, names_entrant)));
  }

  // "mean" may also be an operation or an entrant, in a column of such words.
  bool IsSumsName(const CsvTable::Line& row, bool names_entrant) const {
    if (layout_.axes.empty()) return false;
    const std::string& usual = layout_.rows.front()[layout_.axes[0]];
    return names_entrant ? row[layout_.axes[0]].empty()
                         : table_.NumberIn(usual) || usual.starts_with('(');
  }

  void AddSize(const CsvTable::Line& row, const std::string& name, const std::string& cell,
               Case& c) const {
    const std::optional<double> number = table_.NumberIn(cell);
    if (cell.empty()) throw Error("{}: its {} is empty; fill it in", Place(row), name);
    if (!number && LooksLikeNumber(cell) && cell.find(',') != cell.npos) {
      throw NoNumber(Place(row), name, cell);
    }
    const std::optional<std::string> dtype =
        Fold(name) == "dtype" || Fold(name) == "precision" ? FloatTypeNamed(cell) : std::nullopt;
    if (dtype) {
      c.subject.SetPrecision(*dtype);
    } else {
      number ? c.subject.AddNumber(name, *number) : c.subject.AddWord(name, cell);
    }
    c.name += fmt::format("/{}={}", name, number ? fmt::format("{}", *number) : cell);
  }

  Case CommonPart(const CsvTable::Line& row) const {
    Case c{operation_, {operation_}, {"reported", "table", "median"}};
    for (const size_t column : layout_.axes) {
      const std::vector<std::string> sizes = TupleParts(row[column]);
      const std::vector<std::string> names = TupleParts(layout_.Title(column));
      for (size_t i = 0; i < sizes.size(); ++i) {
        AddSize(row,
                names.size() == sizes.size() ? names[i] : layout_.Title(column) + std::to_string(i),
                sizes[i], c);
      }
    }
    const std::optional<std::string> dtype = file_.options.Text("dtype");
    if (dtype && !c.subject.scalars.values().contains("precision")) c.subject.SetPrecision(*dtype);
    for (const size_t column : layout_.notes) {
      if (!row[column].empty()) c.labels[layout_.Title(column)] = row[column];
    }
    if (layout_.hardware && !row[*layout_.hardware].empty()) {
      constexpr int64_t kMostDevices = 100;  // A greater number is a model's, such as 4090.
      const int64_t index = ParseInteger(row[*layout_.hardware]).value_or(kMostDevices);
      if (index < kMostDevices) {
        c.device = index;
      } else {
        c.hardware = IdentifyGpu(row[*layout_.hardware]);
      }
    }
    if (layout_.date && !row[*layout_.date].empty()) {
      const std::string& text = row[*layout_.date];
      c.date = file_.StatedDate(ParseTime(text), text, fmt::format("line {}'s date", row.number));
    }
    ReadVerdicts(row, c);
    return c;
  }

  void ReadVerdicts(const CsvTable::Line& row, Case& c) const {
    for (const size_t column : layout_.verdicts) {
      const std::string &title = layout_.Title(column), &cell = row[column];
      const bool is_status = Fold(title) == "status";
      if (IsGoodVerdict(cell, is_status)) {
        if (!cell.empty()) c.labels[title] = cell;
        continue;
      }
      const std::optional<Status> named = ParseStatus(Lower(cell));
      const Status usual =
          is_status && !IsNegative(cell) ? Status::kRuntimeError : Status::kIncorrectNumerical;
      c.Fail(named.value_or(StatusOfError(cell, usual)), fmt::format("its {} is {}", title, cell));
      if (named || IsNegative(cell) || TellsOfFailure(cell)) continue;
      file_.sink.WarnOnce(
          fmt::format("has the {} '{}', which is taken for a failure", title, Shorten(cell, 40)),
          c.name);
    }
    for (const size_t column : layout_.errors) {
      const std::string& cell = row[column];
      const std::optional<double> error = table_.NumberIn(cell);
      if (error && std::isfinite(*error)) {
        c.measurements.push_back({layout_.Title(column), "counter", "reported", *error});
      } else if (!IsBlankFigure(cell) && !IsNegative(cell)) {
        const Status usual = error ? Status::kIncorrectNumerical : Status::kRuntimeError;
        c.Fail(StatusOfError(cell, c.message ? c.status : usual), cell);
      }
    }
    for (const size_t column : layout_.notes) {
      if (c.message || !TellsOfFailure(row[column])) continue;
      file_.sink.WarnOnce(
          fmt::format("counts as passed, though its {} tells of a failure; if it did "
                      "fail, call that column status",
                      layout_.Title(column)),
          c.name);
    }
  }

  bool IsNote(size_t column) const { return std::ranges::count(layout_.notes, column) > 0; }

  // Whether two rows have different words or whole numbers in a column that was not named as a
  // size.
  bool MayDifferInSize(const CsvTable::Line& a, const CsvTable::Line& b, size_t column) const {
    const auto is_word_or_whole = [&](const CsvTable::Line& row) {
      const std::optional<double> number = table_.NumberIn(row[column]);
      return number ? *number == std::trunc(*number) : IsNote(column);
    };
    const bool is_value = file_.options.Has("value") && column == layout_.results[0].column;
    return a[column] != b[column] && !is_value && std::ranges::count(layout_.axes, column) == 0 &&
           !(*layout_.header)[column].empty() && is_word_or_whole(a) && is_word_or_whole(b);
  }

  // Rows that agree in their first column are not pooled if they differ in what may be a size. With
  // --axes they are, but a word that differs gets a warning.
  void CheckToldApart(const CsvTable::Line& row, const Case& common) {
    std::vector<std::string> key = {common.name};
    for (const auto& column : {layout_.entrant, layout_.hardware, layout_.date}) {
      if (column) key.push_back(row[*column]);
    }
    const CsvTable::Line& earlier = *first_rows_.try_emplace(key, &row).first->second;
    for (size_t column = 0; &earlier != &row && column < row.cells.size(); ++column) {
      if (!MayDifferInSize(row, earlier, column)) continue;
      if (!file_.options.Has("axes")) {
        throw UsageError(
            "{} has the {} of line {}, but another {}; name all the columns of sizes with --axes, "
            "and rows that agree in those are repetitions",
            Place(row), layout_.axes.empty() ? "entrant" : layout_.Title(layout_.axes[0]),
            earlier.number, layout_.Title(column));
      }
      if (!IsNote(column)) continue;
      file_.sink.WarnOnce(fmt::format("is in rows that differ in their {}; if that tells results "
                                      "apart, add it to --axes",
                                      layout_.Title(column)),
                          common.name);
    }
  }

  // A cell may have its own unit, as in "1.5 ms", or the message of a failure.
  void ReadFigure(const CsvTable::Line& row, size_t column, const Unit& usual, Case& c) const {
    const std::string& cell = row[column];
    if (const auto number = table_.NumberIn(cell)) {
      return SetFigure(c, usual, *number * usual.scale);
    }
    SetFigure(c, usual, NAN);
    const size_t end = std::min(cell.find_first_not_of("0123456789.,"), cell.size());
    const bool is_word = std::isalpha(static_cast<unsigned char>(cell[0])) != 0;
    if (is_word || (end == 0 && !cell.starts_with('#') && TellsOfFailure(cell))) {
      return c.Fail(StatusOfError(cell), cell);
    }
    const std::optional<double> number = table_.NumberIn(cell.substr(0, end));
    const std::optional<Unit> unit = UnitNamed(cell.substr(end));
    if (!number || !unit || unit->name != usual.name) {
      throw NoNumber(Place(row), layout_.Title(column), cell);
    }
    SetFigure(c, *unit, *number * unit->scale);
  }

  // A row that failed may give no unit. Its run then joins those that are timed.
  Unit UnitOf(const CsvTable::Line& row, const TableLayout::Result& result) const {
    const std::string cell = layout_.unit ? row[*layout_.unit] : "";
    const std::optional<Unit> unit = IsBlankFigure(cell) ? result.unit : UnitNamed(cell);
    if (unit) return *unit;
    if (!table_.NumberIn(row[result.column])) return UnitNamed("ns").value();
    throw Error("{}: its unit is '{}', and none such as {}", Place(row), Shorten(cell, 40),
                kUnitExamples);
  }

  void ReadResult(const CsvTable::Line& row, size_t index, Case c) {
    const TableLayout::Result& result = layout_.results[index];
    // tritonbench puts a backend's failure in its first cell, whichever metric that is of.
    size_t source = result.column;
    for (const auto& [name, column] : result.details) {
      const std::optional<double> figure = table_.NumberIn(row[column]);
      if (figure) c.measurements.push_back({name, "counter", "reported", *figure});
      if (!figure && !result.entrant && !row[column].empty()) c.labels[name] = row[column];
      if (!result.entrant) continue;
      if (name == "accuracy" && figure == 0) {
        c.Fail(Status::kIncorrectNumerical, "its accuracy is 0");
      }
      if (!figure && !IsBlankFigure(row[column]) && IsBlankFigure(row[result.column])) {
        source = column;
      }
    }
    if (!IsBlankFigure(row[source])) {
      ReadFigure(row, source, UnitOf(row, result), c);
    } else if (c.message) {
      SetFigure(c, UnitOf(row, result), NAN);
    } else {
      return file_.sink.Skip(1, "a cell without a figure");
    }

    std::optional<std::string> entrant = layout_.entrant ? row[*layout_.entrant] : result.entrant;
    if (entrant == "") {
      throw Error("{}: its {} is empty; fill it in", Place(row), layout_.Title(*layout_.entrant));
    }
    if (entrant) {
      entrant = ShortenApart(*entrant, kLongestName);
      c.entrant = {*entrant, file_.options.Text("project").value_or(*entrant), "unknown"};
    }
    c.entry = std::to_string(index);
    if (!c.message || !SkipIfMachineFailed(*c.message, c.name, file_.sink)) {
      AddCase(cases_, std::move(c), file_);
    }
  }

  const ImportFile& file_;
  const CsvTable table_;
  const TableLayout layout_;
  const std::string operation_;
  std::map<std::vector<std::string>, const CsvTable::Line*> first_rows_;
  std::vector<Case> cases_;
};

// Whether a title has a unit, or is one of tritonbench's. The separator is not known yet.
bool NamesUnit(std::string_view header) {
  for (const char separator : {',', ';', '\t'}) {
    for (const std::string& title : Split(header, separator)) {
      if (UnitOfTitle(title)) return true;
    }
  }
  return header.find("-latency") != header.npos;
}

}  // namespace

bool IsTable(const ImportFile& file) {
  const Content& content = file.content;
  const std::string extension = ExtensionOf(file.path);
  const bool is_named_as_table = extension == ".csv" || extension == ".tsv";
  if (!content.is_plain_text() || !(content.is_named() || is_named_as_table)) return false;
  const bool is_asked_for =
      std::ranges::any_of(std::array{"unit", "axes", "value", "entrant"},
                          [&](const char* flag) { return file.options.Has(flag); });
  return is_asked_for || (content.is_named() && is_named_as_table &&
                          (file.options.Has("op") || NamesUnit(Trim(content.FirstLine()))));
}

void ImportTable(const ImportFile& file) {
  ImportCases(TableReader(file).Read(),
              {.harness = {"table", "A table"}, .language = "unknown", .has_rounded_figures = true},
              file);
}

}  // namespace kerneldb
