#include "db/store/row_buffer.h"

#include <fmt/core.h>

#include "db/model/text.h"

namespace kerneldb::store {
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
