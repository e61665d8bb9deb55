#include "db/import/figures.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "db/import/failures.h"

namespace kerneldb {
namespace {

std::optional<Unit> TimeUnit(const std::string& lower) {
  static const std::map<std::string, std::string> kSpellings = {
      {"nsec", "ns"},    {"nanoseconds", "ns"}, {"usec", "us"}, {"microseconds", "us"},
      {"\u00B5s", "us"}, {"\u03BCs", "us"},     {"msec", "ms"}, {"milliseconds", "ms"},
      {"sec", "s"},      {"seconds", "s"}};
  const auto scale = NanosecondsPer(kSpellings.contains(lower) ? kSpellings.at(lower) : lower);
  return scale ? std::optional(Unit{"latency", "ns", *scale}) : std::nullopt;
}

// Takes "GB", "TFLOP" or "tokens". Only "Gb" and its like are bits: people write "gb/s" for bytes.
Unit RateOf(std::string_view counted) {
  constexpr std::string_view kPrefixes = "kmgtp";
  const std::string lower = Lower(counted);
  const size_t power = lower.size() > 1 ? kPrefixes.find(lower[0]) + 1 : 0;
  const std::string rest = lower.substr(power > 0 ? 1 : 0);
  const double scale = std::pow(rest == "ib" ? 1024 : 1000, power);
  if (rest == "flop" || rest == "flops") return {"throughput", "flop_per_second", scale};
  if (rest == "op" || rest == "ops") return {"throughput", "operations_per_second", scale};
  if (rest == "bit" || (rest == "b" && counted[0] != lower[0] && counted.back() == 'b')) {
    return {"bandwidth", "bits_per_second", scale};
  }
  if (rest == "b" || rest == "ib" || rest == "byte" || rest == "bytes") {
    return {"bandwidth", "bytes_per_second", scale};
  }
  return {"throughput", Identifier(counted) + "_per_second"};
}

}  // namespace

std::optional<Unit> UnitNamed(std::string_view text) {
  text = Trim(text);
  const std::string lower = Lower(text);
  if (const auto time = TimeUnit(lower)) return time;
  if (lower == "kb" || lower == "mb" || lower == "gb") return Unit{"memory", lower};
  for (const auto& [name, power] : {std::pair("bytes", 0), {"kib", 1}, {"mib", 2}, {"gib", 3}}) {
    if (lower == name) return Unit{"memory", "bytes", std::pow(1024, power)};
  }
  for (const std::string_view ending : {"/s", "/sec", "_per_s", "_per_sec", "_per_second"}) {
    if (lower.size() > ending.size() && lower.ends_with(ending)) {
      return RateOf(text.substr(0, text.size() - ending.size()));
    }
  }
  if (lower == "gbps" || lower == "mbps" || lower == "tbps") return RateOf(text.substr(0, 2));
  const bool is_of_arithmetic =
      (lower.ends_with("flops") && lower.size() <= 6) || lower == "tops" || lower == "gops";
  return is_of_arithmetic ? std::optional(RateOf(text)) : std::nullopt;
}

std::optional<Unit> UnitOfTitle(std::string_view title) {
  title = title.substr(0, title.find_last_not_of(")] ") + 1);
  std::string_view last = title.substr(title.find_last_of("([ -_") + 1);
  // In "GB_s" and "tokens_per_s", the last word is no unit of time.
  if (Lower(last) == "s" || Lower(last).starts_with("sec")) {
    const std::string before = Fold(title.substr(0, title.size() - last.size()));
    if (before.ends_with("per") || before.ends_with('b') || before.ends_with("flop")) {
      return std::nullopt;
    }
  }
  return UnitNamed(last);
}

bool IsBlankFigure(std::string_view cell) {
  constexpr std::string_view kBlanks[] = {"",    "-",    "--", "–",    "—",
                                          "n/a", "#n/a", "na", "none", "null"};
  return std::ranges::count(kBlanks, Lower(cell)) > 0;
}

bool LooksLikeNumber(std::string_view cell) {
  return cell.find_first_of("0123456789") != cell.npos &&
         cell.find_first_not_of("0123456789.,") == cell.npos;
}

bool TellsOfFailure(std::string_view cell) {
  constexpr std::string_view kWords[] = {"error",        "fail",      "crash",     "segfault",
                                         "segmentation", "sigsegv",   "sigabrt",   "sigkill",
                                         "core dumped",  "illegal",   "abort",     "killed",
                                         "assert",       "exception", "traceback", "mismatch",
                                         "incorrect",    "❌",        "✗"};
  const std::string lower = Lower(cell);
  return StatusOfError(cell) != Status::kRuntimeError ||
         std::ranges::any_of(kWords, [&](auto word) { return lower.find(word) != lower.npos; });
}

Error NoNumber(std::string_view place, std::string_view column, std::string_view cell) {
  return Error("{}: {} is '{}', {}", place, column, Shorten(cell, 40),
               LooksLikeNumber(cell)
                   ? "whose marks could be decimal points or part thousands; save the "
                     "table with plain numbers, such as 1234.5"
                   : "which is no plain number");
}

void SetFigure(Case& c, const Unit& unit, double figure) {
  c.metric = unit.metric;
  c.unit = unit.name;
  c.value = figure;
  if (unit.name == "ns") c.timing = {.median = WholeTime(figure)};
}

}  // namespace kerneldb
