find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)

kerneldb_library(kerneldb_store STATIC)
target_link_libraries(kerneldb_store PUBLIC kerneldb_model PRIVATE SQLiteCpp SQLite::SQLite3)

file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
kerneldb_embed(kerneldb_store migrations ${migrations})
