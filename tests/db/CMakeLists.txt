kerneldb_test(db_test kerneldb_import)
# The store's own tests also see its internals.
target_include_directories(db_test PRIVATE ${PROJECT_BINARY_DIR}/headers/kerneldb_store/internal)
