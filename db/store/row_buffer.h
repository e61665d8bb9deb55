// Inserts narrow rows many at a time: starting a statement costs about as much as such a row.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/store/connection.h"

namespace kerneldb::store {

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
