find_package(ICU REQUIRED COMPONENTS uc)
find_package(simdjson REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd REQUIRED)
# Loading a shared C++ library delays every command, so these two are linked statically. Of ICU's
# i18n that takes only the detector of encodings.
find_library(ICU_DETECTOR libicui18n.a REQUIRED)
find_library(YAML_CPP libyaml-cpp.a REQUIRED)

kerneldb_library(kerneldb_base STATIC)
# Every byte that is imported or printed passes through here, so it keeps -O2.
target_compile_options(kerneldb_base PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(kerneldb_base
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE ${ICU_DETECTOR} ICU::uc OpenSSL::Crypto simdjson::simdjson ${YAML_CPP} ZLIB::ZLIB
          zstd::libzstd_shared ${CSV_LIBRARY})
