// A connection to the file, over SQLiteCpp. It prepares each SQL text once, binds and reads C++
// types, and turns SQLite's result codes into Errors that say what they mean for this file.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/containers.h"
#include "base/time.h"
#include "db/model/digest.h"

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
class Statement;
}  // namespace SQLite

namespace kerneldb::store {

class Connection;

// A row's `id`.
using RowId = int64_t;

struct Blob {
  std::string_view bytes;
};

// A statement in use. Columns are read in order: Read(a, b) after each Next().
class Query {
 public:
  using Pool = std::vector<std::unique_ptr<SQLite::Statement>>;

  Query(Connection& connection, std::string_view sql);
  Query(Query&&) noexcept;
  ~Query();

  template <class... Args>
  void Bind(const Args&... args) {
    (BindNext(args), ...);
  }

  bool Next();

  template <class... Columns>
  void Read(Columns&... columns) {
    (ReadNext(columns), ...);
  }
  template <class T>
  T Get() {
    T value{};
    ReadNext(value);
    return value;
  }

 private:
  void BindNext(std::nullopt_t);
  void BindNext(int64_t value);
  void BindNext(double value);
  void BindNext(std::string_view text);
  void BindNext(const std::string& text) { BindNext(std::string_view(text)); }
  void BindNext(const char* text) { BindNext(std::string_view(text)); }
  void BindNext(Blob blob);
  void BindNext(const Digest& digest);
  void BindNext(Time time) { BindNext(time.time_since_epoch().count()); }
  void BindNext(std::integral auto value) { BindNext(static_cast<int64_t>(value)); }
  void BindNext(const Value& value);
  template <class T>
  void BindNext(const std::optional<T>& value) {
    value ? BindNext(*value) : BindNext(std::nullopt);
  }

  bool SkipNull();
  void ReadNext(int64_t& value);
  void ReadNext(double& value);
  void ReadNext(std::string& text);
  void ReadNext(Digest& digest);
  void ReadNext(bool& value) { value = Get<int64_t>() != 0; }
  void ReadNext(Time& time) { time = Time(Time::duration(Get<int64_t>())); }
  template <class T>
  void ReadNext(std::optional<T>& value) {
    value = SkipNull() ? std::nullopt : std::optional(Get<T>());
  }

  Connection& connection_;
  Pool& pool_;
  std::unique_ptr<SQLite::Statement> statement_;
  int parameter_ = 0;
  int column_ = 0;
};

class Connection {
 public:
  Connection(const std::string& path, bool create);
  ~Connection();

  const std::string& path() const { return path_; }
  SQLite::Database& sqlite() { return *sqlite_; }

  template <class... Args>
  Query Select(std::string_view sql, const Args&... args) {
    Query query(*this, sql);
    query.Bind(args...);
    return query;
  }
  // The first column of the first row, if there is one.
  template <class T, class... Args>
  std::optional<T> One(std::string_view sql, const Args&... args) {
    Query query = Select(sql, args...);
    return query.Next() ? query.Get<std::optional<T>>() : std::nullopt;
  }
  // The first column of every row.
  template <class T, class... Args>
  std::vector<T> All(std::string_view sql, const Args&... args) {
    std::vector<T> values;
    for (Query query = Select(sql, args...); query.Next();) values.push_back(query.Get<T>());
    return values;
  }
  template <class... Args>
  void Execute(std::string_view sql, const Args&... args) {
    Select(sql, args...).Next();
  }
  template <class... Args>
  RowId Insert(std::string_view sql, const Args&... args) {
    Execute(sql, args...);
    return LastRowId();
  }
  void ExecuteScript(const std::string& sql);

  // From now on the file is left alone. No query may be under way.
  void MoveToTemporaryCopy();

  // Throws an Error that says what SQLite's result `code` means for this file.
  [[noreturn]] void Fail(int code, std::string_view message) const;

 private:
  friend class Query;
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  RowId LastRowId() const;
  Query::Pool& PoolFor(std::string_view sql);

  std::string path_;
  std::unique_ptr<SQLite::Database> sqlite_;
  std::unordered_map<std::string, Query::Pool, TextHash, std::equal_to<>> idle_statements_;
};

// Takes the write lock at once, and rolls back unless it is committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection);
  Transaction(const Transaction&) = delete;
  ~Transaction();

  void Commit();

 private:
  Connection& connection_;
  bool committed_ = false;
};

// While it lives, all queries see one state of the file, and writers wait.
class Snapshot {
 public:
  explicit Snapshot(Connection& connection);
  Snapshot(const Snapshot&) = delete;
  ~Snapshot();

 private:
  Connection& connection_;
};

// Inserts narrow rows many at a time: starting a statement costs about as much as such a row.
class RowBuffer {
 public:
  RowBuffer(Connection& connection, std::string_view table, size_t columns);

  void Add(std::initializer_list<Value> row);
  // Until this is called, the table may lack the last rows.
  void Flush();

 private:
  void Insert(const std::string& sql, std::span<const Value> values);

  Connection& db_;
  size_t columns_;
  std::string insert_one_;
  std::string insert_many_;
  std::vector<Value> values_;
};

}  // namespace kerneldb::store
