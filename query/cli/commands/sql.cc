#include <unistd.h>

#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/text_file.h"
#include "db/model/canonical_json.h"
#include "db/store/user_query.h"
#include "query/cli/command.h"
#include "query/cli/table.h"

namespace kerneldb::query {
namespace {

// A number only if it would be printed the same again, so that 007 and 12e4 stay text.
Value ParameterValue(const std::string& text) {
  if (const auto integer = ParseInteger(text); integer && std::to_string(*integer) == text) {
    return *integer;
  }
  const auto number = ParseNumber(text);
  const bool is_decimal = text.find('.') != std::string::npos;
  if (number && std::isfinite(*number) && (is_decimal || CanonicalNumber(*number) == text)) {
    return *number;
  }
  return text;
}

// A query that never ends would hold writers up and fill the disk. One that takes a while gives its
// rows to a pipe as they come, so that it ends when `head` has had enough.
class Supervisor {
 public:
  explicit Supervisor(const Invocation& invocation)
      : seconds_(invocation.PositiveNumber("timeout").value_or(60)),
        megabytes_(invocation.PositiveNumber("max-output").value_or(1000)),
        is_piped_(IsOutputPiped()) {}

  void CheckSize(const Table& table) const {
    if (static_cast<double>(table.bytes()) <= megabytes_ * 1e6) return;
    throw Error("the query's output is over {:g} MB; add a LIMIT, or raise --max-output",
                megabytes_);
  }

  void Watch(Table& table) {
    constexpr double kSecondsBeforeOffer = 0.5;
    constexpr double kSecondsBetweenOffers = 0.001;
    const double now = Seconds();
    if (!start_) {  // Not before, since it may have waited for a writer.
      start_ = now;
      next_offer_ = now + kSecondsBeforeOffer;
    }
    if (now - *start_ > seconds_) {
      throw Error("the query has not ended after {:g} s; narrow it, or raise --timeout", seconds_);
    }
    if (!is_piped_ || now < next_offer_) return;
    table.Offer();
    next_offer_ = Seconds() + kSecondsBetweenOffers;
  }

 private:
  double seconds_;
  double megabytes_;
  bool is_piped_;
  std::optional<double> start_;
  double next_offer_ = 0;
};

Exit Sql(const Invocation& invocation) {
  Supervisor supervisor(invocation);
  std::map<std::string, Value> parameters;
  for (const auto& [name, text] : invocation.Pairs("param")) {
    parameters[name] = ParameterValue(text);
  }
  for (const auto& [name, text] : invocation.Pairs("text")) parameters[name] = text;
  const bool is_given = !invocation.operands().empty() && invocation.operands().front() != "-";
  if (!is_given && isatty(STDIN_FILENO) == 1) Note("Type a query, then Ctrl-D.");
  const std::string sql =
      is_given ? invocation.operands().front() : DecodeText(ReadFile("-"), "standard input");

  const store::Database database = invocation.OpenDatabase();
  store::UserQuery query(database, sql, parameters);
  std::vector<Column> columns;
  for (const std::string& name : query.Columns()) columns.push_back({name, Fit::kShrink});
  Table table(invocation.format(), columns);
  query.Watch([&] { supervisor.Watch(table); });
  for (std::vector<Value> row; query.Next(row);) {
    table.Add({row.begin(), row.end()});
    supervisor.CheckSize(table);
    supervisor.Watch(table);
  }
  table.Print();
  return Exit::kDone;
}

const Registration kSql({
    .name = "sql",
    .purpose = Purpose::kAsk,
    .summary = "Run a read-only SQL query",
    .details =
        "Without QUERY it is read from standard input. The views are results, leaderboard,\n"
        "stale_results and speedups; and run_axes, run_defines, run_labels, run_measurements,\n"
        "run_findings, run_diagnostics, run_operators, run_lineage, run_profiles, run_hot_spots,\n"
        "run_counters, run_attestations, run_flags, run_retractions and run_signatures, which\n"
        "join them on run_id. `PRAGMA table_info(results)` lists one's columns.",
    .example = "kerneldb sql 'SELECT operation, latency_ms FROM leaderboard WHERE level = :n' "
               "--param n=3",
    .operands = {"[QUERY]", 0, 1},
    .flags = {{"param", "NAME=VALUE", "Bind :NAME in the query", true},
              {"text", "NAME=VALUE", "Bind :NAME as text, even if it reads as a number", true},
              {"timeout", "SECONDS", "Give up after this long (60)"},
              {"max-output", "MB", "Give up beyond this much output (1000)"}},
    .run = Sql,
    .writes_latex = true,
});

}  // namespace
}  // namespace kerneldb::query
