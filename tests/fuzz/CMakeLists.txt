# Of the engine, only the reader of .npy files: all of it would take minutes to instrument.
add_library(kerneldb_fuzz_targets OBJECT importers.cc parsers.cc support.cc
  ${PROJECT_SOURCE_DIR}/engine/tensor/npy.cc ${PROJECT_SOURCE_DIR}/engine/tensor/tensor.cc)
target_include_directories(kerneldb_fuzz_targets
  PRIVATE $<TARGET_PROPERTY:kerneldb_engine,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(kerneldb_fuzz_targets PROPERTIES UNITY_BUILD ${KERNELDB_UNITY})
kerneldb_expose_headers(kerneldb_fuzz_targets PUBLIC)
target_compile_options(kerneldb_fuzz_targets PRIVATE $<$<NOT:$<CONFIG:Fuzz>>:-O0>)
target_link_libraries(kerneldb_fuzz_targets PUBLIC kerneldb_import kerneldb_trace)

kerneldb_test(fuzz_seeds_test kerneldb_fuzz_targets)
target_compile_definitions(fuzz_seeds_test
  PRIVATE KERNELDB_FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

# It links only in the build of `make fuzz`. In the others, this shows its sources to the linter.
add_executable(fuzzer EXCLUDE_FROM_ALL json_mutator.cc main.cc)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzzer PRIVATE kerneldb_fuzz_targets)
