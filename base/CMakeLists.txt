find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(simdjson REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd REQUIRED)

kerneldb_library(kerneldb_base STATIC)
target_link_libraries(kerneldb_base
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE ICU::i18n ICU::uc OpenSSL::Crypto simdjson::simdjson yaml-cpp ZLIB::ZLIB
          zstd::libzstd_shared)
