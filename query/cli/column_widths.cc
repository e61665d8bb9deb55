#include "query/cli/column_widths.h"

#include <algorithm>

#include "base/escape.h"

namespace kerneldb::query {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kLeastForName = 9;

bool NamesRows(const Column& column) {
  return column.fit == Fit::kName || column.fit == Fit::kContext;
}

bool MayShrink(const Column& column) {
  return column.fit != Fit::kKeep && column.fit != Fit::kFigures;
}

bool Exceeds(const std::vector<size_t>& widths, size_t room) {
  size_t total = 0;
  for (const size_t width : widths) total += width > 0 ? width + kGap : 0;
  return total > room + kGap;
}

// Narrows the widest of the columns that may shrink, until all fit or none is wider than `least`.
void Shrink(const std::vector<Column>& columns, size_t least, size_t room,
            std::vector<size_t>& widths) {
  for (size_t i = 0; i < widths.size(); ++i) {
    if (MayShrink(columns[i])) widths[i] = std::min(widths[i], std::max(room, least));
  }
  while (Exceeds(widths, room)) {
    size_t* widest = nullptr;
    for (size_t i = 0; i < widths.size(); ++i) {
      const size_t narrowest = NamesRows(columns[i]) ? std::max(least, kLeastForName) : least;
      if (MayShrink(columns[i]) && widths[i] > narrowest &&
          (widest == nullptr || widths[i] > *widest)) {
        widest = &widths[i];
      }
    }
    if (widest == nullptr) return;
    --*widest;
  }
}

}  // namespace

size_t WidthOverFigures(const std::string& name) {
  constexpr size_t kWidest = 13;
  size_t width = 0;
  for (const std::string& line : WrapToWidth(Printable(name), kWidest)) {
    width = std::max(width, DisplayWidth(line));
  }
  return width;
}

ColumnWidths::ColumnWidths(std::vector<Column> columns)
    : columns_(std::move(columns)), measured_(columns_.size()) {
  for (size_t i = 0; i < columns_.size(); ++i) Forget(i);
}

void ColumnWidths::Measure(size_t column, const std::string& text) {
  Measured& measured = measured_.at(column);
  measured.width = std::max(measured.width, DisplayWidth(text));
  if (NamesRows(columns_[column])) measured.texts.insert(text);
}

void ColumnWidths::Forget(size_t column) {
  const std::string& name = columns_[column].name;
  const bool wraps = columns_[column].fit == Fit::kFigures;
  measured_[column] = {wraps ? WidthOverFigures(name) : DisplayWidth(Printable(name)), {}, wraps};
}

std::optional<std::string> ColumnWidths::Constant(size_t column) const {
  const std::set<std::string>& texts = measured_[column].texts;
  if (columns_[column].fit != Fit::kContext || texts.size() != 1) return std::nullopt;
  return *texts.begin();
}

size_t ColumnWidths::NaturalWidth(size_t column) const {
  return Constant(column) ? 0 : measured_[column].width;
}

bool ColumnWidths::Fits(size_t room) const {
  std::vector<size_t> widths(columns_.size());
  for (size_t i = 0; i < widths.size(); ++i) widths[i] = NaturalWidth(i);
  return !Exceeds(widths, room);
}

void ColumnWidths::Settle(size_t room) {
  constexpr size_t kReadable = 24;
  constexpr size_t kLeast = 4;
  std::vector<size_t> widths(columns_.size());
  for (size_t i = 0; i < widths.size(); ++i) widths[i] = NaturalWidth(i);
  Shrink(columns_, kReadable, room, widths);
  for (size_t i = widths.size(); i-- > 0 && Exceeds(widths, room);) {
    if (columns_[i].fit == Fit::kDrop) widths[i] = 0;
  }
  for (size_t i = 0; i < widths.size(); ++i) widths[i] = widths[i] > 0 ? NaturalWidth(i) : 0;
  Shrink(columns_, kLeast, room, widths);
  for (size_t i = 0; i < widths.size(); ++i) {
    measured_[i].width = widths[i];
    measured_[i].wraps |= WouldConfuse(i);
  }
  is_settled_ = true;
}

bool ColumnWidths::WouldConfuse(size_t column) const {
  std::set<std::string> cut;
  return std::ranges::any_of(measured_[column].texts, [&](const std::string& text) {
    return !cut.insert(CutToWidth(text, measured_[column].width)).second;
  });
}

std::string ColumnWidths::Lines(const std::vector<StyledText>& cells) const {
  std::vector<std::vector<std::string>> parts(cells.size());
  size_t height = 1;
  for (size_t i = 0; i < cells.size(); ++i) {
    const auto& [width, texts, wraps] = measured_[i];
    if (width == 0) continue;
    parts[i] = wraps ? WrapToWidth(cells[i].text, width)
                     : std::vector{is_settled_ ? CutToWidth(cells[i].text, width) : cells[i].text};
    height = std::max(height, parts[i].size());
  }
  std::string lines;
  for (size_t line = 0; line < height; ++line) {
    for (size_t i = 0; i < cells.size(); ++i) {
      if (parts[i].empty()) continue;
      const std::string text = line < parts[i].size() ? parts[i][line] : "";
      const size_t padding = measured_[i].width - std::min(measured_[i].width, DisplayWidth(text));
      const size_t before = columns_[i].right_aligned ? padding : 0;
      lines.append(before, ' ').append(Styled(text, cells[i].style));
      lines.append(padding - before + kGap, ' ');
    }
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

}  // namespace kerneldb::query
