kerneldb_library(kerneldb_model STATIC)
target_link_libraries(kerneldb_model
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE OpenSSL::Crypto)
