#include <unistd.h>

#include <cmath>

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

Exit Sql(const Invocation& invocation) {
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
  for (std::vector<Value> row; query.Next(row);) table.Add({row.begin(), row.end()});
  table.Print();
  return Exit::kDone;
}

const Registration kSql({
    .name = "sql",
    .purpose = Purpose::kAsk,
    .summary = "Run a read-only SQL query",
    .details =
        "Without QUERY it is read from standard input. The views are results, leaderboard,\n"
        "stale_results, run_axes, run_labels, run_measurements, run_attestations, run_flags,\n"
        "run_retractions and run_signatures; `PRAGMA table_info(results)` lists one's columns.",
    .example = "kerneldb sql 'SELECT operation, latency_ms FROM leaderboard WHERE level = :n' "
               "--param n=3",
    .operands = {"[QUERY]", 0, 1},
    .flags = {{"param", "NAME=VALUE", "Bind :NAME in the query", true},
              {"text", "NAME=VALUE", "Bind :NAME as text, even if it reads as a number", true}},
    .run = Sql,
});

}  // namespace
}  // namespace kerneldb::query
