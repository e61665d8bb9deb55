find_package(yaml-cpp REQUIRED)
find_package(zstd REQUIRED)

kerneldb_library(kerneldb_import STATIC)
target_link_libraries(kerneldb_import PUBLIC kerneldb_model)
target_link_libraries(kerneldb_import PRIVATE yaml-cpp zstd::libzstd_shared)
kerneldb_embed(kerneldb_import catalog ${CMAKE_CURRENT_SOURCE_DIR}/kernelbench/catalog.tsv)

add_executable(kerneldb-catalog EXCLUDE_FROM_ALL kernelbench/catalog_main.cc)
target_link_libraries(kerneldb-catalog PRIVATE kerneldb_import)
