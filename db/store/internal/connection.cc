#include "db/store/internal/connection.h"

#include <SQLiteCpp/Backup.h>
#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace kerneldb::store {
namespace {

constexpr int kBusyMinutes = 5;

template <class Call>
auto Translating(const Connection& connection, Call call) {
  try {
    return call();
  } catch (const SQLite::Exception& error) {
    connection.Fail(error.getErrorCode(), error.what());
  }
}

}  // namespace

Query::Query(Connection& connection, std::string_view sql)
    : connection_(connection), pool_(connection.PoolFor(sql)) {
  if (pool_.empty()) {
    statement_ = Translating(connection, [&] {
      return std::make_unique<SQLite::Statement>(connection.sqlite(), std::string(sql));
    });
  } else {
    statement_ = std::move(pool_.back());
    pool_.pop_back();
  }
}

Query::Query(Query&&) noexcept = default;

Query::~Query() {
  if (!statement_) return;
  statement_->tryReset();  // reset() would throw the last step's error again.
  pool_.push_back(std::move(statement_));
}

bool Query::Next() {
  column_ = 0;
  return Translating(connection_, [&] { return statement_->executeStep(); });
}

void Query::BindNext(std::nullopt_t) { statement_->bind(++parameter_); }
void Query::BindNext(int64_t value) { statement_->bind(++parameter_, value); }
void Query::BindNext(std::string_view text) { statement_->bind(++parameter_, std::string(text)); }

void Query::BindNext(double value) {
  // SQLite would store NaN as NULL.
  if (!std::isfinite(value)) {
    throw Error("{}: cannot store the number {}", connection_.path(), value);
  }
  statement_->bind(++parameter_, value);
}

void Query::BindNext(Blob blob) {
  // A null pointer would bind NULL, not an empty blob.
  const void* bytes = blob.bytes.empty() ? "" : blob.bytes.data();
  Translating(connection_,
              [&] { statement_->bind(++parameter_, bytes, static_cast<int>(blob.bytes.size())); });
}

void Query::BindNext(const Digest& digest) {
  statement_->bind(++parameter_, digest.bytes.data(), static_cast<int>(digest.bytes.size()));
}

void Query::BindNext(const Value& value) {
  std::visit(
      [this]<class T>(const T& held) {
        if constexpr (std::same_as<T, std::monostate>) {
          this->BindNext(std::nullopt);
        } else {
          this->BindNext(held);
        }
      },
      value);
}

bool Query::SkipNull() {
  if (!statement_->isColumnNull(column_)) return false;
  ++column_;
  return true;
}

void Query::ReadNext(int64_t& value) { value = statement_->getColumn(column_++).getInt64(); }
void Query::ReadNext(double& value) { value = statement_->getColumn(column_++).getDouble(); }
void Query::ReadNext(std::string& text) { text = statement_->getColumn(column_++).getString(); }

void Query::ReadNext(Digest& digest) {
  const auto bytes = Get<std::string>();
  if (bytes.size() != digest.bytes.size()) connection_.Fail(SQLITE_CORRUPT, "a malformed digest");
  std::memcpy(digest.bytes.data(), bytes.data(), bytes.size());
}

Connection::Connection(const std::string& path, bool create) : path_(path) {
  // Its statistics take a lock in each allocation, and nothing reads them.
  [[maybe_unused]] static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  // Even a reader asks to write, or it could not roll back a killed writer's journal. SQLite
  // opens a write-protected file for reading all the same.
  const int flags =
      SQLite::OPEN_READWRITE | SQLite::OPEN_NOMUTEX | (create ? SQLite::OPEN_CREATE : 0);
  // Debian's SQLite takes any name that starts with "file:" for a URI.
  const std::string name = path.starts_with("file:") ? "./" + path : path;
  sqlite_ = Translating(*this, [&] {
    return std::make_unique<SQLite::Database>(name, flags, kBusyMinutes * 60'000);
  });
  // No statement, as of a file's own trigger, can then damage the file.
  sqlite3_db_config(sqlite_->getHandle(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  // A commit is the removal of the journal. Only EXTRA waits until that is on the disk, so under
  // FULL a power cut could bring the journal back, and undo an import that had reported success.
  // The journal stays the default, a rollback one: WAL fails on NFS and in read-only folders.
  // Debian's SQLite zeroes freed pages, and so would journal all of an index that is dropped.
  ExecuteScript(
      "PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA;"
      "PRAGMA secure_delete = OFF; PRAGMA cache_size = -200000");
}

Connection::~Connection() = default;

void Connection::ExecuteScript(const std::string& sql) {
  Translating(*this, [&] { sqlite_->exec(sql); });
}

void Connection::MoveToTemporaryCopy() {
  Connection copy("", true);
  Translating(*this, [&] {
    const int code = SQLite::Backup(*copy.sqlite_, *sqlite_).executeStep();
    if (code != SQLITE_DONE) Fail(code, sqlite3_errstr(code));
  });
  idle_statements_.clear();
  sqlite_ = std::move(copy.sqlite_);
}

void Connection::Fail(int code, std::string_view message) const {
  switch (code & 0xFF) {
    case SQLITE_NOTADB:
      throw Error("{}: not a SQLite file, so not a kerneldb database; name another with --db",
                  path_);
    case SQLITE_CORRUPT:
      throw Error("{}: the file is damaged ({}); restore a copy of it", path_, message);
    case SQLITE_CANTOPEN:
      throw Error(
          "{}: cannot open it; check that its folder exists and its permissions, or name "
          "another file with --db",
          path_);
    case SQLITE_READONLY:
      throw Error("{}: the file or its folder is read-only; name another with --db", path_);
    case SQLITE_FULL:
      throw Error("{}: the disk is full; free some space and try again", path_);
    case SQLITE_IOERR:
      throw Error("{}: {}; the disk or your quota may be full", path_, message);
    case SQLITE_BUSY:
      throw Error(
          "{}: another program has kept it locked for {} minutes; try again when that "
          "has finished",
          path_, kBusyMinutes);
    default:
      throw Error("{}: {}", path_, message);
  }
}

RowId Connection::LastRowId() const { return sqlite_->getLastInsertRowid(); }

Query::Pool& Connection::PoolFor(std::string_view sql) {
  const auto found = idle_statements_.find(sql);
  return found != idle_statements_.end() ? found->second : idle_statements_[std::string(sql)];
}

Transaction::Transaction(Connection& connection) : connection_(connection) {
  connection_.Execute("BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
  // It fails, harmlessly, if the error that brought us here has rolled back already.
  if (!committed_) connection_.sqlite().tryExec("ROLLBACK");
}

void Transaction::Commit() {
  connection_.Execute("COMMIT");
  committed_ = true;
}

Snapshot::Snapshot(Connection& connection) : connection_(connection) {
  connection_.Execute("SAVEPOINT snapshot");  // Unlike BEGIN, it may lie within another.
}

Snapshot::~Snapshot() { connection_.sqlite().tryExec("ROLLBACK TO snapshot; RELEASE snapshot"); }

namespace {

constexpr size_t kRowsAtOnce = 64;  // SQLite before 3.32 takes at most 999 values.

std::string InsertSql(std::string_view table, size_t columns, size_t rows) {
  const std::string row = '(' + Join(std::vector<std::string>(columns, "?"), ", ") + ')';
  return fmt::format("INSERT INTO {} VALUES {}", table, Join(std::vector(rows, row), ", "));
}

}  // namespace

RowBuffer::RowBuffer(Connection& connection, std::string_view table, size_t columns)
    : db_(connection),
      columns_(columns),
      insert_one_(InsertSql(table, columns, 1)),
      insert_many_(InsertSql(table, columns, kRowsAtOnce)) {}

void RowBuffer::Add(std::initializer_list<Value> row) {
  values_.insert(values_.end(), row);
  if (values_.size() < kRowsAtOnce * columns_) return;
  Insert(insert_many_, values_);
  values_.clear();
}

void RowBuffer::Flush() {
  for (size_t at = 0; at < values_.size(); at += columns_) {
    Insert(insert_one_, std::span(values_).subspan(at, columns_));
  }
  values_.clear();
}

void RowBuffer::Insert(const std::string& sql, std::span<const Value> values) {
  Query query(db_, sql);
  for (const Value& value : values) query.Bind(value);
  query.Next();
}

}  // namespace kerneldb::store
