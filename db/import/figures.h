// The figures in a table's cells, and the units that people give them in.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "db/import/cases.h"

namespace kerneldb {

// Times become nanoseconds, and rates lose their prefix, so that files in ms and in µs are ranked
// together. Memory stays as it is given, because a megabyte is 2^20 bytes to some harnesses.
struct Unit {
  std::string metric;  // "latency"
  std::string name;    // As records spell it: "ns".
  double scale = 1;

  bool operator==(const Unit&) const = default;
};

inline constexpr std::string_view kUnitExamples = "ns, us, ms, s, GB/s, TFLOPS, tokens/s or MB";

std::optional<Unit> UnitNamed(std::string_view text);
// Finds the unit that ends a column's title: "time (ms)", "latency_us", "TFLOPS".
std::optional<Unit> UnitOfTitle(std::string_view title);

// Whether a cell says that there is no figure: it is empty, a dash or "n/a".
bool IsBlankFigure(std::string_view cell);
// Whether it has digits and their marks alone, though it may be no number that can be read.
bool LooksLikeNumber(std::string_view cell);
// Whether it is such as "OOM", "FAILED" or "CUDA error".
bool TellsOfFailure(std::string_view cell);
// The error for a cell that CsvTable::NumberIn does not take.
Error NoNumber(std::string_view place, std::string_view column, std::string_view cell);

// Values a case, whose statistic is the median, at a figure that has been scaled.
void SetFigure(Case& c, const Unit& unit, double figure);

}  // namespace kerneldb
