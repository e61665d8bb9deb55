#include "db/store/internal/conditions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"
#include "db/model/canonical_json.h"
#include "db/model/specs.h"

namespace kerneldb::store {
namespace {

using Names = std::vector<std::string>;

template <class Predicate>
Names Those(Names names, Predicate matches) {
  std::erase_if(names, [&](const std::string& name) { return !matches(name); });
  return names;
}

[[noreturn]] void FailToMatch(const std::string& wanted, const Names& names,
                              std::string_view noun) {
  constexpr size_t kMostListed = 15;
  std::string hint = DidYouMean(wanted, names);
  if (names.empty()) hint = "; no run in this database has one";
  if (hint.empty() && names.size() <= kMostListed) hint = "; there are: " + Join(names, ", ");
  throw Error("no {} matches '{}'{}", noun, wanted, hint);
}

Names Matching(const std::string& wanted, const Names& names, std::string_view noun) {
  const std::string folded = Fold(wanted);
  Names found = Those(names, [&](const auto& name) { return Fold(name) == folded; });
  if (found.empty() && !folded.empty()) {
    found = Those(names, [&](const auto& name) {
      return Fold(name).find(folded) != Names::value_type::npos;
    });
  }
  if (found.empty()) FailToMatch(wanted, names, noun);
  return found;
}

std::string JsonList(Names names) {
  std::ranges::transform(names, names.begin(), CanonicalString);
  return '[' + Join(names, ",") + ']';
}

// `around` is the condition, with {} for the comparison of the column.
void AddNameFilter(Conditions& conditions, std::string_view column, const Names& wanted,
                   const Names& names, std::string_view around = "{}") {
  Names found;
  for (const std::string& text : wanted) Append(found, Matching(text, names, column));
  const bool is_one = found.size() == 1;
  const std::string comparison =
      fmt::format("{} {}", column, is_one ? "= ?" : "IN (SELECT value FROM json_each(?))");
  conditions.Add(fmt::format(fmt::runtime(around), comparison),
                 {is_one ? found.front() : JsonList(found)});
}

// Asked of `provenances` once, and not for each run.
void AddProvenanceFilter(Conditions& conditions, Connection& db, std::string_view column,
                         const Names& wanted) {
  if (wanted.empty()) return;
  const auto names = db.All<std::string>(
      fmt::format("SELECT DISTINCT {0} FROM provenances WHERE {0} IS NOT NULL", column));
  AddNameFilter(conditions, column, wanted, names,
                "provenance_row IN (SELECT id FROM provenances WHERE {})");
}

// A KernelBench number matches only whole: level1/4 is no part of level1/48.
void AddOperationFilter(Conditions& conditions, Connection& db, const Names& wanted) {
  const auto all_titles = db.All<std::string>("SELECT DISTINCT title FROM operations");
  const auto all_problems =
      db.All<std::string>("SELECT DISTINCT problem FROM operations WHERE problem IS NOT NULL");
  Names titles;
  Names problems;
  for (const std::string& text : wanted) {
    const Names numbered = Those(all_problems, [&](const std::string& problem) {
      return Lower(problem) == Lower(text) || Lower(problem).starts_with(Lower(text) + '/');
    });
    Append(problems, numbered);
    if (numbered.empty()) Append(titles, Matching(text, all_titles, "operation"));
  }
  conditions.Add(
      "workload_row IN (SELECT w.id FROM operations AS o JOIN workloads AS w ON w.operation = o.id "
      "WHERE title IN (SELECT value FROM json_each(?)) "
      "OR problem IN (SELECT value FROM json_each(?)))",
      {JsonList(titles), JsonList(problems)});
}

// A value that is a word is no axis, but a part of the workload's label: "act = silu".
constexpr std::string_view kHasWord =
    "SELECT id FROM workloads WHERE instr(' · ' || lower(label) || ' · ', ?)";

void RequireSizeName(Connection& db, const std::string& name) {
  if (db.Select("SELECT 1 FROM workload_values WHERE name = ?", Identifier(name)).Next()) return;
  if (db.Select(kHasWord, fmt::format(" · {} = ", Lower(name))).Next()) return;
  FailToMatch(name, db.All<std::string>("SELECT DISTINCT name FROM workload_values ORDER BY name"),
              "axis, constant or scalar");
}

void AddSizeFilter(Conditions& conditions, Connection& db, const SizeCondition& size) {
  RequireSizeName(db, size.name);
  const std::string name = Identifier(size.name);
  constexpr std::string_view kHasValue = "SELECT workload FROM workload_values WHERE name = ?";
  if (size.relation == SizeCondition::kAny) {
    return conditions.Add(fmt::format("workload_row IN ({})", kHasValue), {name});
  }
  if (size.relation != SizeCondition::kEqual && size.relation != SizeCondition::kUnequal) {
    constexpr const char* kSigns[] = {"<", "<=", ">", ">="};
    return conditions.Add(fmt::format("workload_row IN ({} AND value {} ?)", kHasValue,
                                      kSigns[size.relation - SizeCondition::kBelow]),
                          {name, size.numbers.front()});
  }
  std::vector<std::string> selects;
  std::vector<Value> values;
  std::vector<double> numbers = size.numbers;
  for (const std::string& word : size.words) {
    if (word == "true" || word == "false") numbers.push_back(word == "true" ? 1 : 0);
    selects.emplace_back(kHasWord);
    values.emplace_back(fmt::format(" · {} = {} · ", Lower(size.name), word));
  }
  for (const double number : numbers) {
    const double slack = SlackOfSize(number);
    selects.push_back(fmt::format("{} AND value BETWEEN ? AND ?", kHasValue));
    Append(values, {name, number - slack, number + slack});
  }
  conditions.Add(
      fmt::format("workload_row {}IN ({})", size.relation == SizeCondition::kEqual ? "" : "NOT ",
                  Join(selects, " UNION ALL ")),
      values);
}

void AddCommitFilter(Conditions& conditions, Connection& db, const std::string& start) {
  Names commits = db.All<std::string>(
      "SELECT git_commit FROM implementations WHERE instr(git_commit, lower(?1)) = 1 UNION "
      "SELECT value FROM labels WHERE name = ?2 AND instr(lower(value), lower(?1)) = 1 ORDER BY 1 "
      "LIMIT 2",
      start, kCommitLabel);
  if (commits.empty()) throw Error("no run is of a commit that starts with '{}'", start);
  if (commits.size() > 1 && commits.front() != start) {
    throw Error("'{}' is the start of both {} and {}; give more digits", start, commits[0],
                commits[1]);
  }
  conditions.Add(
      "(git_commit = ? OR provenance_row IN (SELECT provenance FROM labels WHERE name = ? AND "
      "value = ?))",
      {commits.front(), kCommitLabel, commits.front()});
}

}  // namespace

Conditions::Conditions(Connection& db, const Filter& filter) {
  const auto by_stored_name = [&](std::string_view column, const Names& wanted, const char* sql) {
    if (!wanted.empty()) AddNameFilter(*this, column, wanted, db.All<std::string>(sql));
  };
  if (!filter.operations.empty()) AddOperationFilter(*this, db, filter.operations);
  by_stored_name("implementation", filter.implementations, "SELECT DISTINCT name FROM entrants");
  by_stored_name("hardware", filter.hardware, "SELECT DISTINCT hardware FROM environments");
  by_stored_name("source", filter.sources, "SELECT slug FROM sources");
  by_stored_name("project", filter.projects, "SELECT DISTINCT name FROM projects");
  by_stored_name("dtype", filter.dtypes,
                 "SELECT DISTINCT dtype FROM workloads WHERE dtype IS NOT NULL");
  by_stored_name("protocol", filter.protocols, "SELECT DISTINCT name FROM protocols");
  for (const SizeCondition& size : filter.sizes) AddSizeFilter(*this, db, size);
  if (filter.threads) Add("threads = ?", {*filter.threads});
  if (filter.commit) AddCommitFilter(*this, db, *filter.commit);
  AddProvenanceFilter(*this, db, "host", filter.hosts);
  AddProvenanceFilter(*this, db, "campaign", filter.campaigns);
  if (!filter.statuses.empty()) {
    AddNameFilter(*this, "status", filter.statuses, {StatusNames().begin(), StatusNames().end()});
  }
  if (!filter.evidence.empty()) {
    AddNameFilter(*this, "evidence", filter.evidence,
                  {"reported", "reproducible", "verified", "replicated"});
  }
  for (const auto& [name, value] : filter.labels) {
    Add("provenance_row IN (SELECT provenance FROM labels WHERE name = ? AND value = ?)",
        {name, value});
  }
  if (filter.since) Add("observed_ms >= ?", {filter.since->time_since_epoch().count()});
  if (filter.run) Add("run_digest = ?", {filter.run->Text()});
  if (filter.import_id) Add("import_id = ?", {*filter.import_id});
  if (!filter.group_rows.empty()) {
    Add("group_row IN (SELECT value FROM json_each(?))",
        {fmt::format("[{}]", fmt::join(filter.group_rows, ","))});
  }
}

void Conditions::Add(std::string_view sql, const std::vector<Value>& values) {
  sql_.append(" AND ").append(sql);
  Append(values_, values);
}

void Conditions::BindTo(Query& query) const {
  for (const Value& value : values_) query.Bind(value);
}

}  // namespace kerneldb::store
