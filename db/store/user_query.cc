#include "db/store/user_query.h"

#include <SQLiteCpp/Database.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "db/store/internal/connection.h"

namespace kerneldb::store {
namespace {

bool IsReadingPragma(const std::string& name, bool has_argument) {
  constexpr std::string_view kAboutTheSchema[] = {
      "table_info",  "table_xinfo", "table_list",       "index_list",        "index_info",
      "index_xinfo", "quick_check", "foreign_key_list", "foreign_key_check", "integrity_check"};
  constexpr std::string_view kWritesWithArgument[] = {"application_id", "user_version",
                                                      "page_count",     "page_size",
                                                      "freelist_count", "journal_mode"};
  return std::ranges::count(kAboutTheSchema, name) > 0 ||
         (!has_argument && std::ranges::count(kWritesWithArgument, name) > 0);
}

int AllowOnlyReading(void*, int action, const char* first, const char* second, const char*,
                     const char*) {
  switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE:
      return SQLITE_OK;
    case SQLITE_FUNCTION:
      return Lower(second) == "load_extension" || Lower(second) == "fts3_tokenizer" ? SQLITE_DENY
                                                                                    : SQLITE_OK;
    case SQLITE_PRAGMA:
      return IsReadingPragma(Lower(first), second != nullptr) ? SQLITE_OK : SQLITE_DENY;
    case SQLITE_UPDATE:
      // SQLite asks this when it first meets a table-valued function, such as json_each.
      return std::string_view(first) == "sqlite_master" ? SQLITE_OK : SQLITE_DENY;
    default:
      return SQLITE_DENY;
  }
}

Value ColumnValue(sqlite3_stmt* statement, int column) {
  const int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return static_cast<int64_t>(sqlite3_column_int64(statement, column));
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, column);
  const auto* first = static_cast<const unsigned char*>(sqlite3_column_blob(statement, column));
  const std::span bytes(first, sqlite3_column_bytes(statement, column));
  if (type == SQLITE_TEXT) return std::string(bytes.begin(), bytes.end());
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

[[noreturn]] void RefuseWriting() {
  throw Error(
      "sql is read-only: it cannot write, attach a file, load an extension or change a pragma");
}

}  // namespace

void UserQuery::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

UserQuery::UserQuery(const Database& database, const std::string& sql,
                     const std::map<std::string, Value>& parameters)
    : connection_(database.connection()) {
  sqlite3_set_authorizer(connection_.sqlite().getHandle(), AllowOnlyReading, nullptr);
  const char* rest = sql.c_str();
  statement_ = Prepare(rest);
  if (!statement_) {
    throw UsageError("the query is empty; give one, such as 'SELECT * FROM results'");
  }
  if (Prepare(rest)) throw Error("sql runs one statement at a time, and this query has more");
  Bind(parameters);
}

UserQuery::~UserQuery() {
  sqlite3_progress_handler(connection_.sqlite().getHandle(), 0, nullptr, nullptr);
}

void UserQuery::Watch(std::function<void()> watch) {
  constexpr int kInstructionsBetweenCalls = 1000;
  watch_ = std::move(watch);
  const auto call = [](void* data) {
    auto& query = *static_cast<UserQuery*>(data);
    try {
      query.watch_();
    } catch (...) {  // None may pass through SQLite.
      query.interruption_ = std::current_exception();
    }
    return query.interruption_ ? 1 : 0;
  };
  sqlite3_progress_handler(connection_.sqlite().getHandle(), kInstructionsBetweenCalls, call, this);
}

UserQuery::Prepared UserQuery::Prepare(const char*& sql) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(connection_.sqlite().getHandle(), sql, -1, &prepared, &sql) != SQLITE_OK) {
    Fail();
  }
  Prepared statement(prepared);
  // VACUUM INTO writes another file, and does not ask the authorizer while it is prepared.
  if (statement && sqlite3_stmt_readonly(prepared) == 0) RefuseWriting();
  return statement;
}

void UserQuery::Bind(const std::map<std::string, Value>& parameters) {
  sqlite3_stmt* statement = statement_.get();
  std::set<std::string> used;
  for (int i = 1; i <= sqlite3_bind_parameter_count(statement); ++i) {
    const char* marker = sqlite3_bind_parameter_name(statement, i);
    if (marker == nullptr) {
      throw UsageError("name the query's parameters: :name, with --param name=value");
    }
    const auto given = parameters.find(marker + 1);
    if (given == parameters.end()) {
      throw UsageError("the query's {} has no value; add --param {}=VALUE", marker, marker + 1);
    }
    used.insert(given->first);
    const Value& value = given->second;
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      sqlite3_bind_int64(statement, i, *integer);
    } else if (const auto* number = std::get_if<double>(&value)) {
      sqlite3_bind_double(statement, i, *number);
    } else if (const auto* text = std::get_if<std::string>(&value)) {
      sqlite3_bind_text(statement, i, text->c_str(), -1, SQLITE_TRANSIENT);
    }
  }
  for (const auto& [name, value] : parameters) {
    if (!used.contains(name)) throw UsageError("--param {0}: the query has no :{0}", name);
  }
}

std::vector<std::string> UserQuery::Columns() const {
  std::vector<std::string> names(sqlite3_column_count(statement_.get()));
  for (int i = 0; std::string & name : names) name = sqlite3_column_name(statement_.get(), i++);
  return names;
}

bool UserQuery::Next(std::vector<Value>& row) {
  const int code = sqlite3_step(statement_.get());
  if (interruption_) std::rethrow_exception(interruption_);
  if (code == SQLITE_DONE) return false;
  if (code != SQLITE_ROW) Fail();
  row.resize(sqlite3_column_count(statement_.get()));
  for (int i = 0; Value & value : row) value = ColumnValue(statement_.get(), i++);
  return true;
}

void UserQuery::Fail() const {
  sqlite3* handle = connection_.sqlite().getHandle();
  const int code = sqlite3_errcode(handle);
  const std::string_view message = sqlite3_errmsg(handle);
  if (code == SQLITE_AUTH || code == SQLITE_READONLY || message.starts_with("not authorized") ||
      message.starts_with("cannot modify")) {
    RefuseWriting();
  }
  if (code != SQLITE_ERROR) connection_.Fail(code, message);
  throw Error("in the query: {}{}", message,
              message.starts_with("no such") ? "; `kerneldb sql --help` lists the views" : "");
}

}  // namespace kerneldb::store
