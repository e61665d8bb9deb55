#include "engine/plan/shapes.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/csv.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_file.h"

namespace kerneldb::engine {
namespace {

using trace::WorkloadLine;

// Its value would be passed over as a name, and the workloads be run in another type.
void RefuseTypeColumn(const std::string& column, const std::string& place) {
  if (Fold(column) != "dtype") return;
  throw Error("{}: a workload's type is not read from here; leave out '{}', and give --dtype",
              place, column);
}

std::string LinePlace(const std::string& name, size_t number) {
  return fmt::format("{}, line {}", name, number);
}

// The cells of one line by their columns' names, each with its number if it is one.
struct ShapeCells {
  std::string place;
  std::map<std::string, std::pair<std::string, std::optional<double>>> cells;
};

std::vector<WorkloadLine> AsNumbers(const std::vector<ShapeCells>& rows) {
  std::set<std::string> numeric;
  for (const auto& [place, cells] : rows) {
    for (const auto& [column, cell] : cells) {
      RefuseTypeColumn(column, place);
      if (cell.second || std::isdigit(static_cast<unsigned char>(cell.first[0])) != 0) {
        numeric.insert(column);
      }
    }
  }
  std::vector<WorkloadLine> lines;
  for (const auto& [place, cells] : rows) {
    WorkloadLine& line = lines.emplace_back(WorkloadLine{.place = place});
    for (const auto& [column, cell] : cells) {
      if (!cell.second && numeric.contains(column)) {
        throw Error("{}: {} is '{}', which is no plain number", place, column,
                    Shorten(cell.first, 40));
      }
      line.values[column] = cell.second.value_or(NAN);
    }
    if (numeric.empty() || cells.empty()) throw Error("{}: it has no sizes", place);
  }
  return lines;
}

std::vector<WorkloadLine> ParseJsonShapes(std::string_view text, const std::string& name) {
  std::vector<WorkloadLine> workloads;
  std::vector<ShapeCells> rows;
  for (size_t number = 0; const std::string& line : Split(text, '\n')) {
    const std::string place = LinePlace(name, ++number);
    if (Trim(line).empty()) continue;
    const Json object = ParseJsonLine(line, place);
    if (!object.is_object()) throw Error(R"({}: it must be an object, such as {{"M": 64}})", place);
    if (auto workload = trace::ParseWorkloadLine(object, place)) {
      workloads.push_back(std::move(*workload));
      continue;
    }
    ShapeCells& row = rows.emplace_back(ShapeCells{place});
    for (const auto& [key, value] : object.items()) {
      if (value.is_structured()) throw Error("{}: {} must be one number", place, key);
      const std::string word =
          value.is_boolean() ? std::to_string(int{value == true}) : PlainText(value);
      row.cells[key] = {word, ParseNumber(word)};
    }
  }
  if (workloads.empty()) return AsNumbers(rows);
  if (!rows.empty()) throw Error("{}: it has no `axes`, as other lines have", rows.front().place);
  return workloads;
}

std::vector<WorkloadLine> ParseCsvShapes(std::string_view text, const std::string& name) {
  const CsvTable table = ParseCsv(text, name);
  const auto has_number = [&](const CsvTable::Line& line) { return table.HasNumber(line); };
  // A title may stand above the header.
  const auto first = std::ranges::find_if(table.lines, has_number);
  if (first == table.lines.end()) return {};
  if (first == table.lines.begin()) {
    throw Error("{}: it needs a header that names the sizes, such as M,N,K", name);
  }
  const std::vector<std::string>& header = std::prev(first)->cells;
  std::vector<ShapeCells> rows;
  for (const CsvTable::Line& line : std::span(first, table.lines.end())) {
    ShapeCells& row = rows.emplace_back(ShapeCells{LinePlace(name, line.number)});
    for (size_t i = 0; i < std::max(line.cells.size(), header.size()); ++i) {
      const std::string& cell = line[i];
      if (i >= header.size() && !cell.empty()) {
        throw Error("{}: it has more cells than the header", row.place);
      }
      if (i >= header.size() || header[i].empty()) continue;  // pandas writes its index so.
      if (!row.cells.try_emplace(header[i], cell, table.NumberIn(cell)).second) {
        throw Error("{}: its header has '{}' twice", name, header[i]);
      }
    }
  }
  return AsNumbers(rows);
}

// A name may be spelt in another case, unless that is the name of another parameter.
void NameAsProblemDoes(const Description& about, WorkloadLine& line) {
  const std::vector<std::string> names = ParameterNames(about);
  std::map<std::string, double> values;
  for (const auto& [column, value] : line.values) {
    auto found = std::ranges::find(names, column);
    if (found == names.end()) found = std::ranges::find(names, Fold(column), Fold);
    if (std::isnan(value) && found == names.end()) continue;
    if (std::isnan(value)) throw Error("{}: {} is no number", line.place, column);
    if (found == names.end()) throw Error("{}: {}", line.place, NoSuchParameter(about, column));
    if (!values.emplace(*found, value).second) {
      throw Error("{}: it gives {} twice", line.place, *found);
    }
  }
  line.values = std::move(values);
}

// A suite's workloads were recorded from a server, and a few of them are empty.
bool IsEmptyWorkload(const Description& about, const WorkloadLine& line) {
  return std::ranges::any_of(about.parameters, [&](const Parameter& each) {
    return each.kind == Parameter::kSize && std::isnan(each.full) &&
           line.values.contains(each.name) && line.values.at(each.name) == 0;
  });
}

std::vector<WorkloadLine> LinesFor(const Operation& operation, const Path& file,
                                   const std::function<void(const std::string&)>& warn) {
  std::vector<WorkloadLine> lines = ParseShapes(ReadTextFile(file), file.string());
  std::erase_if(lines, [&](WorkloadLine& line) {
    if (!operation.Adopt(line)) return true;
    if (!IsEmptyWorkload(operation.description(), line)) return false;
    warn(fmt::format("skipped {}, because an axis is 0 there", line.place));
    return true;
  });
  if (lines.empty()) {
    throw Error("{}: it has no workload of {}", file.string(), operation.description().name);
  }
  for (WorkloadLine& line : lines) {
    NameAsProblemDoes(operation.description(), line);
    FindStoredInputs(file, line);
  }
  return lines;
}

// Takes those of the sweeps that the lines can satisfy as a choice among them.
void KeepMatchingLines(std::vector<WorkloadLine>& lines, Sweeps& sweeps) {
  std::erase_if(sweeps, [&](const auto& sweep) {
    const auto value_of = [&](const WorkloadLine& line) {
      return line.values.contains(sweep.first) ? line.values.at(sweep.first) : NAN;
    };
    for (const double value : sweep.second) {
      if (std::ranges::count(lines, value, value_of) == 0) return false;
    }
    std::erase_if(
        lines, [&](auto& line) { return std::ranges::count(sweep.second, value_of(line)) == 0; });
    return true;
  });
}

double Volume(const Description& about, const WorkloadLine& line) {
  double volume = 1;
  for (const Parameter& each : about.parameters) {
    if (each.kind == Parameter::kSize && line.values.contains(each.name)) {
      volume *= line.values.at(each.name);
    }
  }
  return volume;
}

}  // namespace

void FindStoredInputs(const Path& file, WorkloadLine& line) {
  for (auto& [name, input] : line.stored) {
    Path folder = AbsoluteFolderOf(file);
    while (!exists(folder / input.path) && folder != folder.root_path()) {
      folder = folder.parent_path();
    }
    if (exists(folder / input.path)) input.path = (folder / input.path).lexically_normal();
  }
}

std::vector<WorkloadLine> ParseShapes(std::string_view text, const std::string& name) {
  const bool is_json = Trim(text).starts_with('{') || Trim(text).starts_with('[');
  std::vector<WorkloadLine> lines = (is_json ? ParseJsonShapes : ParseCsvShapes)(text, name);
  if (lines.empty()) throw Error("{}: it has no line of sizes", name);
  return lines;
}

std::vector<AskedWorkload> AskedWorkloads(const Operation& operation, const Request& request,
                                          const Sweeps& sweeps,
                                          const std::function<void(const std::string&)>& warn) {
  const Description& about = operation.description();
  const bool is_small = request.size == Request::kSmall;
  const Preset preset = is_small ? &Parameter::small : &Parameter::full;
  SweepSizes(about, preset, sweeps);  // So that no line is blamed for a mistake in --set.
  Sweeps left = sweeps;
  std::vector<WorkloadLine> lines = {request.line.value_or(WorkloadLine())};
  if (const auto file = request.shapes ? request.shapes : operation.OwnShapes();
      file && !request.line) {
    lines = LinesFor(operation, *file, warn);
    KeepMatchingLines(lines, left);
    if (is_small &&
        std::ranges::any_of(about.parameters, [](auto& x) { return std::isnan(x.small); })) {
      lines = {std::ranges::min(lines, {}, [&](const auto& line) { return Volume(about, line); })};
    }
  }

  std::vector<AskedWorkload> asked;
  std::set<
      std::tuple<decltype(Sizes::values), decltype(WorkloadLine::stored), trace::StatedTolerance>>
      seen;
  for (const WorkloadLine& line : lines) {
    Sweeps lists = left;
    for (const auto& [name, value] : line.values) lists.try_emplace(name, 1, value);
    try {
      for (const Sizes& sizes : SweepSizes(about, preset, lists)) {
        if (seen.emplace(sizes.values, line.stored, line.tolerance).second) {
          asked.push_back({sizes, line});
        }
      }
    } catch (const UsageError& error) {
      throw Error("{}: {}", line.place, error.what());
    }
  }
  return asked;
}

}  // namespace kerneldb::engine
