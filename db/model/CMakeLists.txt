kerneldb_library(kerneldb_model STATIC)
target_link_libraries(kerneldb_model PUBLIC kerneldb_base PRIVATE OpenSSL::Crypto)
# For SHA256_Init. Its successor loads OpenSSL's configuration and providers, which would take a
# tenth of a short command's time.
target_compile_definitions(kerneldb_model PRIVATE OPENSSL_API_COMPAT=10101)
