#include "query/analysis/score_table.h"

#include <fmt/core.h>

#include <set>

#include "db/model/quantity.h"
#include "db/model/vectors.h"
#include "query/output/table.h"

namespace kerneldb::query {
namespace {

constexpr double kFastThresholds[] = {0, 0.5, 0.8, 1, 1.5, 2};

std::string BaselineTitle(const Score& score, const std::string& entrant) {
  return fmt::format("{} on {}{}", entrant, score.baseline_hardware,
                     score.baseline_host ? " (" + *score.baseline_host + ')' : "");
}

// Every k for programs. People get 1, 5, 10, 50, 100 and so on, and the largest.
std::vector<int64_t> ShownKs(const std::vector<Score>& scores, bool for_people) {
  std::set<int64_t> ks;
  for (const Score& score : scores) {
    for (int64_t k = 1; k <= score.LargestK(); ++k) {
      const std::string digits = std::to_string(k);
      const bool is_round = (digits[0] == '1' || digits[0] == '5') &&
                            digits.find_first_not_of('0', 1) == std::string::npos;
      if (!for_people || is_round || k == score.LargestK()) ks.insert(k);
    }
  }
  return {ks.begin(), ks.end()};
}

}  // namespace

void PrintScores(const std::vector<Score>& scores, const std::string& baseline, Format format) {
  const bool for_people = format == Format::kTable;
  const std::vector<int64_t> ks = ShownKs(scores, for_people);
  std::vector<Column> columns = {{"campaign", Fit::kShrink},
                                 {"level"},
                                 {"problems"},
                                 {"evaluated", Fit::kDrop},
                                 {"compiled", Fit::kDrop},
                                 {"correct"},
                                 {for_people ? "geomean" : "geomean_speedup", Fit::kKeep, true}};
  for (const double p : kFastThresholds) {
    columns.push_back(
        {fmt::format("fast_{}", p), p == 1 || p == 2 ? Fit::kKeep : Fit::kDrop, true});
  }
  for (const int64_t k : ks) {
    columns.push_back({fmt::format("pass@{}", k), k == ks.back() ? Fit::kKeep : Fit::kDrop, true});
  }
  if (!for_people) {
    Append(columns, {{"hardware"}, {"baseline"}, {"baseline_hardware"}, {"baseline_host"}});
  }

  Table table(format, columns);
  const auto share = [&](double x) {
    return for_people ? Cell(fmt::format("{:.3f}", x)) : Cell(x);
  };
  std::string heading;
  for (const Score& s : scores) {
    if (const std::string own = "Against " + BaselineTitle(s, baseline); own != heading) {
      table.AddHeading(heading = own);
    }
    const std::optional<double> geomean = s.GeomeanSpeedup();
    Row row = {s.campaign,
               s.level,
               s.problems.size(),
               s.Evaluated(),
               s.Compiled(),
               s.Correct(),
               for_people && geomean ? Cell(FormatRatio(*geomean)) : Cell(geomean)};
    for (const double p : kFastThresholds) row.push_back(share(s.Fast(p)));
    for (const int64_t k : ks) row.push_back(k <= s.LargestK() ? share(s.PassAt(k)) : Cell());
    if (!for_people) Append(row, {s.hardware, baseline, s.baseline_hardware, s.baseline_host});
    table.Add(row);
  }
  table.Print();
}

void PrintProblemScores(const std::vector<Score>& scores, Format format) {
  const bool for_people = format == Format::kTable;
  Table table(format, {{"campaign", Fit::kShrink},
                       {"problem"},
                       {"operation", Fit::kShrink},
                       {"samples"},
                       {"correct_samples", Fit::kDrop},
                       {for_people ? "baseline" : "baseline_ms", Fit::kDrop, true},
                       {for_people ? "time" : "latency_ms", Fit::kKeep, true},
                       {"speedup", Fit::kKeep, true},
                       {"run_id", Fit::kDrop}});
  const auto time = [&](std::optional<double> ms) {
    return for_people && ms ? Cell(FormatQuantity(*ms, "ms")) : Cell(ms);
  };
  for (const Score& score : scores) {
    for (const ProblemScore& p : score.problems) {
      table.Add({score.campaign, p.problem, p.operation, p.samples, p.correct_samples,
                 time(p.baseline_ms), time(p.milliseconds),
                 for_people && p.speedup ? Cell(FormatRatio(*p.speedup)) : Cell(p.speedup),
                 p.run_id});
    }
  }
  table.Print();
}

}  // namespace kerneldb::query
