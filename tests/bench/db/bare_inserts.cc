// Prints the seconds that SQLite alone takes to store a kerneldb file's rows in a new file with the
// same tables, indexes and pragmas: one prepared INSERT a row, and one commit.
//   bare_inserts SOURCE TARGET
#include <sqlite3.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

// Each table comes after those that its foreign keys name.
constexpr const char* kTablesParentsFirst = R"(
  WITH RECURSIVE chains (name, ancestor, depth) AS (
    SELECT name, name, 0 FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'
    UNION
    SELECT name, "table", depth + 1 FROM chains, pragma_foreign_key_list(ancestor))
  SELECT name FROM chains GROUP BY name ORDER BY max(depth))";

void Require(bool succeeded, sqlite3* db) {
  if (succeeded) return;
  std::fprintf(stderr, "bare_inserts: %s\n", sqlite3_errmsg(db));
  std::exit(1);
}

sqlite3* Open(const char* path) {
  sqlite3* db = nullptr;
  const int code = sqlite3_open_v2(
      path, &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  Require(code == SQLITE_OK, db);
  return db;
}

void Execute(sqlite3* db, const std::string& sql) {
  Require(sqlite3_exec(db, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK, db);
}

sqlite3_stmt* Prepare(sqlite3* db, const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  Require(sqlite3_prepare_v2(db, sql.c_str(), -1, &statement, nullptr) == SQLITE_OK, db);
  return statement;
}

std::vector<std::string> Texts(sqlite3* db, const std::string& sql) {
  std::vector<std::string> texts;
  sqlite3_stmt* select = Prepare(db, sql);
  while (sqlite3_step(select) == SQLITE_ROW) {
    texts.emplace_back(reinterpret_cast<const char*>(sqlite3_column_text(select, 0)));
  }
  sqlite3_finalize(select);
  return texts;
}

// Returns the time of the inserts, without that of reading their values.
Clock::duration CopyTable(sqlite3* source, sqlite3* target, const std::string& table) {
  sqlite3_stmt* select = Prepare(source, "SELECT * FROM " + table);
  const int columns = sqlite3_column_count(select);
  std::string sql = "INSERT INTO " + table + " VALUES (?";
  for (int i = 1; i < columns; ++i) sql += ", ?";
  sqlite3_stmt* insert = Prepare(target, sql + ')');

  Clock::duration spent{};
  while (sqlite3_step(select) == SQLITE_ROW) {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < columns; ++i) {
      sqlite3_bind_value(insert, i + 1, sqlite3_column_value(select, i));
    }
    Require(sqlite3_step(insert) == SQLITE_DONE, target);
    sqlite3_reset(insert);
    spent += Clock::now() - start;
  }
  sqlite3_finalize(select);
  sqlite3_finalize(insert);
  return spent;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  sqlite3* source = Open(argv[1]);
  sqlite3* target = Open(argv[2]);
  Execute(target,
          "PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA;"
          "PRAGMA secure_delete = OFF; PRAGMA cache_size = -200000");
  Execute(target, "BEGIN IMMEDIATE");
  for (const std::string& sql :
       Texts(source,
             "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%'")) {
    Execute(target, sql);
  }

  Clock::duration spent{};
  for (const std::string& table : Texts(source, kTablesParentsFirst)) {
    spent += CopyTable(source, target, table);
  }
  const Clock::time_point start = Clock::now();
  Execute(target, "COMMIT");
  spent += Clock::now() - start;
  std::printf("%f\n", std::chrono::duration<double>(spent).count());
}
