#include "db/model/filter.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace kerneldb {

SizeCondition SizeCondition::Parse(std::string_view text) {
  // The longer signs come first.
  constexpr std::pair<std::string_view, Relation> kSigns[] = {
      {"<=", kAtMost}, {">=", kAtLeast}, {"!=", kUnequal}, {"==", kEqual},
      {"<", kBelow},   {">", kAbove},    {"=", kEqual}};
  const size_t start = std::min(text.find_first_of("<>!="), text.size());
  const auto* sign = std::ranges::find_if(
      kSigns, [&](const auto& each) { return text.substr(start).starts_with(each.first); });
  const auto refuse = [&] {
    return UsageError(
        "--set takes NAME=VALUE[,VALUE...], or NAME, one of < <= > >= !=, and a number; not '{}'. "
        "In a shell, put quotes around < and >",
        text);
  };
  SizeCondition condition{std::string(Trim(text.substr(0, start)))};
  if (sign == std::end(kSigns) || condition.name.empty()) throw refuse();
  condition.relation = sign->second;
  for (const std::string& part : Split(text.substr(start + sign->first.size()), ',')) {
    const std::string word = Lower(Trim(part));
    const std::optional<double> number = ParseNumber(word);
    if (word.empty()) throw refuse();
    if (number && std::isfinite(*number)) {
      condition.numbers.push_back(*number);
    } else {
      condition.words.push_back(word);
    }
  }
  const bool is_bound = condition.relation != kEqual && condition.relation != kUnequal;
  if (is_bound && (condition.numbers.size() != 1 || !condition.words.empty())) throw refuse();
  return condition;
}

double SlackOfSize(double size) { return size == std::trunc(size) ? 0 : 1e-6 * std::abs(size); }

bool IsSameSize(double a, double b) { return std::abs(a - b) <= SlackOfSize(a); }

}  // namespace kerneldb
