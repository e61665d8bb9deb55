find_package(SQLite3 REQUIRED)
add_executable(bare_inserts EXCLUDE_FROM_ALL bare_inserts.cc)
target_link_libraries(bare_inserts PRIVATE SQLite::SQLite3)
