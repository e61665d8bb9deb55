#include "db/store/internal/conditions.h"

#include <algorithm>

#include "base/containers.h"
#include "base/error.h"
#include "base/text.h"
#include "db/model/canonical_json.h"
#include "db/model/specs.h"

namespace kerneldb::store {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kElsewhere = R"(group_row IN (
  SELECT other.id FROM comparison_groups AS own
  CROSS JOIN workloads AS a ON a.id = own.workload
  CROSS JOIN workloads AS b
  CROSS JOIN comparison_groups AS other ON other.workload = b.id
  WHERE own.id = ? AND {}
    AND (SELECT hardware FROM environments WHERE id = other.environment)
     <> (SELECT hardware FROM environments WHERE id = own.environment)))";

template <class Predicate>
Names Those(Names names, Predicate matches) {
  std::erase_if(names, [&](const std::string& name) { return !matches(name); });
  return names;
}

Names Matching(const std::string& wanted, const Names& names, std::string_view noun) {
  const std::string folded = Fold(wanted);
  Names found = Those(names, [&](const auto& name) { return Fold(name) == folded; });
  if (found.empty() && !folded.empty()) {
    found = Those(names, [&](const auto& name) {
      return Fold(name).find(folded) != Names::value_type::npos;
    });
  }
  if (!found.empty()) return found;

  constexpr size_t kMostListed = 15;
  std::string hint = DidYouMean(wanted, names);
  if (names.empty()) hint = "; no run in this database has one";
  if (hint.empty() && names.size() <= kMostListed) hint = "; there are: " + Join(names, ", ");
  throw Error("no {} matches '{}'{}", noun, wanted, hint);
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

}  // namespace

std::string SameSizesSql() {
  return fmt::format(
      "b.operation = a.operation AND b.dtype IS a.dtype "
      "AND (b.id = a.id OR NOT a.is_suite AND NOT b.is_suite AND {})",
      kSizesAgree);
}

Conditions::Conditions(Connection& db, const Filter& filter) {
  const auto by_stored_name = [&](std::string_view column, const Names& wanted, const char* sql) {
    if (!wanted.empty()) AddNameFilter(*this, column, wanted, db.All<std::string>(sql));
  };
  if (!filter.operations.empty()) AddOperationFilter(*this, db, filter.operations);
  by_stored_name("implementation", filter.implementations, "SELECT DISTINCT name FROM entrants");
  by_stored_name("hardware", filter.hardware, "SELECT DISTINCT hardware FROM environments");
  by_stored_name("source", filter.sources, "SELECT slug FROM sources");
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
  if (filter.group_row) Add("group_row = ?", {*filter.group_row});
  if (filter.elsewhere_than) Add(fmt::format(kElsewhere, SameSizesSql()), {*filter.elsewhere_than});
}

void Conditions::Add(std::string_view sql, std::initializer_list<Value> values) {
  sql_.append(" AND ").append(sql);
  values_.insert(values_.end(), values);
}

void Conditions::BindTo(Query& query) const {
  for (const Value& value : values_) query.Bind(value);
}

}  // namespace kerneldb::store
