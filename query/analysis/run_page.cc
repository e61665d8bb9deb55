#include "query/analysis/run_page.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/model/quantity.h"
#include "db/model/text.h"
#include "db/store/reader.h"
#include "db/store/results.h"
#include "query/analysis/rank_reason.h"
#include "query/analysis/run_sections.h"
#include "query/analysis/trust_sections.h"

namespace kerneldb::query {
namespace {

constexpr int64_t kMostElsewhere = 20;

std::string MeasurementLine(const store::Result& r) {
  if (!r.value) return "No measurement.";
  const std::string unit = r.unit.value_or("");
  std::string line = FormatQuantity(*r.value, unit) + " · " + r.statistic.value_or("");
  if (r.samples) line += fmt::format(" of {}", *r.samples);
  if (r.ci_low && r.ci_high) {
    line += fmt::format(" · 95% interval {} to {}", FormatQuantity(*r.ci_low, unit),
                        FormatQuantity(*r.ci_high, unit));
  }
  return line;
}

std::string StandingLine(const store::Result& r) {
  std::vector<std::string> parts = {r.rank ? fmt::format("Rank {} in its comparison group", *r.rank)
                                           : "Not ranked"};
  if (r.source_native) parts.emplace_back("source-native comparison");
  parts.push_back("observed " + FormatDate(r.observed));
  return Join(parts, " · ");
}

}  // namespace

RunPage DescribeRun(const store::Database& database, const store::Result& result) {
  RunPage page{result, store::LoadFullRun(database, result.digest()), MeasurementLine(result),
               StandingLine(result)};
  page.group =
      store::SelectResults(database, store::Listing::kRanked, {.group_row = result.group_row});
  page.elsewhere =
      store::SelectResults(database, store::Listing::kRanked,
                           {.limit = kMostElsewhere, .elsewhere_than = result.group_row});
  page.rank_reason = RankReason(result, page.group);
  page.sections = RunSections(database, result, page.records);
  page.remarks = store::RemarksOn(database, result.digest());
  page.signers = store::SignersOf(database, result.digest());
  std::ranges::move(TrustSections(page), std::back_inserter(page.sections));
  return page;
}

}  // namespace kerneldb::query
