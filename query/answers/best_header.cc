// Writes the winners as a header. Stored text goes only into string literals and identifiers, and
// never into a comment or an expression, so no name or macro can become code.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "db/model/canonical_json.h"
#include "query/answers/best.h"
#include "query/answers/wording.h"

namespace kerneldb::query {
namespace {

constexpr std::string_view kHeaderOpening =
    R"(// The fastest macros for each shape, written by `kerneldb best --emit header`.
// A macro that a kernel was not given is 0 or "".
#pragma once

#ifdef __cplusplus
#define KERNELDB_TABLE static constexpr
#else
#define KERNELDB_TABLE static const
#endif
)";

std::string StringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c != '"' && c != '\\' && c != '?' && c != 0x7F;
    literal += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return literal + '"';
}

// A member of the table's struct, with its value in each row that has one.
struct HeaderField {
  std::string name;
  std::map<size_t, std::string> texts;
  bool is_text = false;

  // A number is one only if C reads it the same, which 010 is not.
  std::string_view Type() const {
    bool is_whole = true;
    for (const auto& [row, text] : texts) {
      const std::optional<int64_t> integer = ParseInteger(text);
      const std::optional<double> number = ParseNumber(text);
      if (is_text || !number || !std::isfinite(*number)) return "const char*";
      if (integer && std::to_string(*integer) == text) continue;
      if (text.find_first_of(".e") == std::string::npos) return "const char*";
      is_whole = false;
    }
    return is_whole ? "long long" : "double";
  }
};

class HeaderTable {
 public:
  explicit HeaderTable(std::span<const Winner* const> rows) : rows_(rows.size()) {
    const auto for_each_row = [&](const auto& add) {
      for (size_t row = 0; row < rows.size(); ++row) add(row, *rows[row]);
    };
    for_each_row([&](size_t row, const Winner& winner) {
      for (const auto& [name, size] : winner.sizes) {
        Field("axis_" + name).texts[row] = CanonicalNumber(size.value);
      }
    });
    for_each_row([&](size_t row, const Winner& winner) {
      if (winner.run.threads) Field("threads").texts[row] = std::to_string(*winner.run.threads);
      if (winner.run.dtype) Field("dtype", /*is_text=*/true).texts[row] = *winner.run.dtype;
    });
    for_each_row([&](size_t row, const Winner& winner) {
      for (const auto& [name, text] : winner.defines) Field("define_" + name).texts[row] = text;
    });
    for_each_row([&](size_t row, const Winner& winner) {
      Field("kernel", /*is_text=*/true).texts[row] = Split(winner.run.implementation, '[').front();
      Field("run_id", /*is_text=*/true).texts[row] = winner.run.run_id;
    });
  }

  std::string Text(const std::string& name, const std::string& machine) const {
    std::string text = fmt::format("\nstruct {}_row {{\n", name);
    std::set<std::string> members;
    std::vector<std::vector<std::string>> rows(rows_);
    for (const HeaderField& field : fields_) {
      const std::string_view type = field.Type();
      text += fmt::format("  {} {};\n", type, Unique(Identifier(field.name), members));
      for (size_t row = 0; row < rows_; ++row) {
        const auto found = field.texts.find(row);
        const std::string value = found == field.texts.end() ? "" : found->second;
        rows[row].push_back(type == "const char*" ? StringLiteral(value)
                            : value.empty()       ? "0"
                                                  : value);
      }
    }
    text += fmt::format("}};\nKERNELDB_TABLE struct {0}_row {0}[] = {{\n", name);
    for (const std::vector<std::string>& row : rows) {
      text += fmt::format("    {{{}}},\n", Join(row, ", "));
    }
    return text +
           fmt::format(
               "}};\nenum {{ {0}_count = {1} }};\nKERNELDB_TABLE char {0}_machine[] = {2};\n", name,
               rows_, StringLiteral(machine));
  }

  static std::string Unique(std::string name, std::set<std::string>& taken) {
    while (!taken.insert(name).second) name += '_';
    return name;
  }

 private:
  HeaderField& Field(const std::string& name, bool is_text = false) {
    const auto found = std::ranges::find(fields_, name, &HeaderField::name);
    return found != fields_.end() ? *found : fields_.emplace_back(HeaderField{name, {}, is_text});
  }

  size_t rows_;
  std::vector<HeaderField> fields_;
};

std::string SettingOf(const store::Result& run) {
  return fmt::format("{}{} · {}", run.hardware, run.host ? " · " + *run.host : "", run.protocol);
}

// An edit of a problem's file makes new workloads of the same sizes, and a table has room for one.
void KeepNewestOfEachShape(std::vector<const Winner*>& winners) {
  const auto shape = [](const Winner* w) {
    return std::tuple(w->run.workload, w->run.scalars, w->run.threads);
  };
  std::map<decltype(shape(nullptr)), const Winner*> newest;
  for (const Winner* winner : winners) {
    const Winner*& held = newest[shape(winner)];
    if (held == nullptr || held->run.observed < winner->run.observed) held = winner;
  }
  std::erase_if(winners, [&](const Winner* winner) { return newest.at(shape(winner)) != winner; });
}

}  // namespace

std::string BestHeader(std::span<const Winner> winners) {
  std::map<std::string, std::vector<const Winner*>> by_operation;
  for (const Winner& winner : winners) by_operation[winner.run.operation].push_back(&winner);
  std::string header(kHeaderOpening);
  std::set<std::string> names;
  for (auto& [operation, rows] : by_operation) {
    const std::string setting = SettingOf(rows.front()->run);
    for (const Winner* winner : rows) {
      if (SettingOf(winner->run) == setting) continue;
      throw Error(
          "a header has one table for {}, which was measured both on '{}' and on '{}'; choose with "
          "--hardware, --host or --protocol",
          operation, setting, SettingOf(winner->run));
    }
    KeepNewestOfEachShape(rows);
    header += HeaderTable(rows).Text(HeaderTable::Unique(Identifier(operation) + "_best", names),
                                     setting);
  }
  return header + "\n#undef KERNELDB_TABLE\n";
}

}  // namespace kerneldb::query
