#include "query/cli/table.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "db/model/canonical_json.h"

namespace kerneldb::query {
namespace {

[[noreturn]] void FailToSpool() {
  throw Error("cannot hold the output in a temporary file: {}; set TMPDIR to a folder with room",
              std::strerror(errno));
}

std::FILE* OpenNamelessFile() {
  std::error_code ignored;
  std::string name = std::filesystem::temp_directory_path(ignored) / "kerneldb-XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) FailToSpool();
  unlink(name.c_str());
  return fdopen(descriptor, "w+");
}

}  // namespace

void Spool::Add(std::string_view line) {
  constexpr size_t kMostInMemory = 8 << 20;
  const size_t size = line.size();
  memory_.append(reinterpret_cast<const char*>(&size), sizeof size).append(line);
  if (memory_.size() > kMostInMemory) Spill();
}

void Spool::Spill() {
  if (!file_) file_.reset(OpenNamelessFile());
  if (!file_ || std::fwrite(memory_.data(), memory_.size(), 1, file_.get()) != 1 ||
      std::fflush(file_.get()) != 0) {
    FailToSpool();
  }
  memory_.clear();
}

void Spool::Replay(const std::function<void(std::string_view)>& take) {
  size_t size = 0;
  if (file_) {
    std::rewind(file_.get());
    for (std::string line; std::fread(&size, sizeof size, 1, file_.get()) == 1; take(line)) {
      line.resize(size);
      if (std::fread(line.data(), 1, size, file_.get()) != size) FailToSpool();
    }
  }
  for (std::string_view rest = memory_; !rest.empty(); rest.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, rest.data(), sizeof size);
    take(rest.substr(sizeof size, size));
  }
}

namespace {

// In the spool, an aligned table's line is cells between separators, each starting with its
// Style as a digit. A heading or a note is one such cell after its mark. Printable text holds none
// of these three.
constexpr char kCellSeparator = '\x1f';
constexpr char kHeadingMark = '\x1e';
constexpr char kNoteMark = '\x1d';
constexpr size_t kGap = 2;

char StyleDigit(Style style) { return static_cast<char>('0' + static_cast<int>(style)); }
Style StyleOfDigit(char digit) { return static_cast<Style>(digit - '0'); }

std::string CellText(const Value& value, Format format) {
  const bool is_json = format == Format::kJson || format == Format::kJsonl;
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* number = std::get_if<double>(&value)) {
    if (std::isfinite(*number)) return CanonicalNumber(*number);
    if (!is_json) return std::to_string(*number);
  }
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return is_json ? "null" : "";
  if (is_json) return PrintableJson(CanonicalString(*text));
  if (format == Format::kCsv) return CsvField(TerminalWidth() ? Printable(*text) : *text);
  return format == Format::kMarkdown ? MarkdownText(*text) : Printable(*text);
}

// Shrinks the widest columns to a readable width, then drops some from the right, then shrinks
// further. A dropped column's width is 0.
void FitWidths(const std::vector<Column>& columns, std::vector<size_t>& widths, size_t room) {
  const auto too_wide = [&] {
    size_t total = 0;
    for (const size_t width : widths) total += width > 0 ? width + kGap : 0;
    return total > room + kGap;
  };
  const auto shrink_to = [&](size_t least) {
    while (too_wide()) {
      size_t* widest = &least;
      for (size_t i = 0; i < widths.size(); ++i) {
        if (columns[i].fit != Fit::kKeep && widths[i] > *widest) widest = &widths[i];
      }
      if (widest == &least) return;
      --*widest;
    }
  };
  const std::vector<size_t> natural = widths;
  shrink_to(24);
  for (size_t i = widths.size(); i-- > 0 && too_wide();) {
    if (columns[i].fit == Fit::kDrop) widths[i] = 0;
  }
  for (size_t i = 0; i < widths.size(); ++i) widths[i] = widths[i] > 0 ? natural[i] : 0;
  shrink_to(4);
}

}  // namespace

Cell Cell::Of(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  Cell cell(CanonicalJson(json));
  cell.is_json = true;
  return cell;
}

Table::Table(Format format, std::vector<Column> columns)
    : format_(format), columns_(std::move(columns)), widths_(columns_.size()) {
  if (format_ == Format::kJson || format_ == Format::kJsonl) {
    // `SELECT a.x, b.x` names two columns alike, and an object would keep only one.
    for (auto column = columns_.begin(); column != columns_.end(); ++column) {
      const std::string name = column->name;
      for (int n = 2; std::ranges::count(columns_.begin(), column, column->name, &Column::name) > 0;
           ++n) {
        column->name = name + ':' + std::to_string(n);
      }
    }
    for (Column& column : columns_) column.name = CellText(column.name, format_);
    return;
  }
  Row names;
  for (const Column& column : columns_) names.emplace_back(column.name, Style::kDim);
  spool_.Add(Encode(names));
  if (format_ == Format::kMarkdown) spool_.Add(Encode(Row(columns_.size(), "---")));
}

void Table::Add(const Row& row) {
  spool_.Add(Encode(row));
  ++rows_;
}

void Table::AddHeading(const std::string& text, Style style) {
  if (format_ == Format::kTable) {
    spool_.Add(std::string{kHeadingMark, StyleDigit(style)} + Printable(text));
  }
}

void Table::AddNote(const std::string& text, Style style) {
  if (format_ == Format::kTable) {
    spool_.Add(std::string{kNoteMark, StyleDigit(style)} + Printable(text));
  }
}

std::string Table::Encode(const Row& row) {
  std::vector<std::string> cells;
  cells.reserve(row.size());
  for (const Cell& cell : row) {
    const bool is_verbatim =
        cell.is_json && (format_ == Format::kJson || format_ == Format::kJsonl);
    cells.push_back(is_verbatim ? PrintableJson(std::get<std::string>(cell.value))
                                : CellText(cell.value, format_));
  }
  if (format_ == Format::kCsv) return Join(cells, ",");
  if (format_ == Format::kMarkdown) return "| " + Join(cells, " | ") + " |";
  if (format_ != Format::kTable) {
    for (size_t i = 0; i < cells.size(); ++i) cells[i].insert(0, columns_.at(i).name + ": ");
    return '{' + Join(cells, ", ") + '}';
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    widths_.at(i) = std::max(widths_[i], DisplayWidth(cells[i]));
    columns_[i].right_aligned |= std::holds_alternative<int64_t>(row[i].value) ||
                                 std::holds_alternative<double>(row[i].value);
    cells[i].insert(0, 1, StyleDigit(row[i].style));
  }
  return Join(cells, {&kCellSeparator, 1});
}

void Table::Print() {
  if (format_ == Format::kTable) return PrintAligned();
  const bool is_array = format_ == Format::kJson;
  if (is_array) query::Print(rows_ > 0 ? "[\n" : "[");
  size_t left = rows_;
  spool_.Replay([&](std::string_view line) {
    query::Print(line);
    query::Print(is_array && --left > 0 ? ",\n" : "\n");
  });
  if (is_array) query::Print("]\n");
}

std::vector<std::string> Table::Lines() {
  std::vector<std::string> lines;
  spool_.Replay([&](std::string_view line) { lines.emplace_back(line); });
  return lines;
}

void Table::PrintAligned() {
  if (rows_ == 0) return;
  const auto room = TerminalWidth();
  if (room) FitWidths(columns_, widths_, *room);
  spool_.Replay([&](std::string_view encoded) {
    if (const bool is_note = encoded.starts_with(kNoteMark);
        is_note || encoded.starts_with(kHeadingMark)) {
      const std::string text =
          CutToWidth(encoded.substr(2), room && !is_note ? *room : encoded.size());
      return query::Print(Styled(text, StyleOfDigit(encoded[1])) + '\n');
    }
    std::string line;
    const std::vector<std::string> cells = Split(encoded, kCellSeparator);
    for (size_t i = 0; i < cells.size(); ++i) {
      if (widths_[i] == 0) continue;
      const std::string text = CutToWidth(std::string_view(cells[i]).substr(1), widths_[i]);
      const size_t padding = widths_[i] - DisplayWidth(text);
      const size_t before = columns_[i].right_aligned ? padding : 0;
      line.append(before, ' ').append(Styled(text, StyleOfDigit(cells[i][0])));
      line.append(padding - before + kGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    query::Print(line + '\n');
  });
}

}  // namespace kerneldb::query
