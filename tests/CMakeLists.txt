find_package(GTest REQUIRED)
include(GoogleTest)

add_library(kerneldb_test_support INTERFACE)
kerneldb_expose_headers(kerneldb_test_support INTERFACE)
target_link_libraries(kerneldb_test_support INTERFACE GTest::gtest_main)

# A test program of the current folder's *_test.cc files, linked with the libraries that follow.
function(kerneldb_test target)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERNELDB_UNITY})
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE kerneldb_test_support ${ARGN})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

add_subdirectory(base)
add_subdirectory(db)
add_subdirectory(kernels)
add_subdirectory(cuda)
add_subdirectory(engine)
add_subdirectory(query)
add_subdirectory(fuzz)
add_subdirectory(bench)

# kerneldb compiles these itself, as it does a user's. The target only shows them to the linter.
file(GLOB user_sources CONFIGURE_DEPENDS bench/cpu/peers/*.cc bench/runner/*.cc bench/shapes/*.cc
  cli/gallery/*.cc cli/tensors/*.cc cli/verdicts/*.cc
  ${PROJECT_SOURCE_DIR}/examples/*/*.cc ${PROJECT_SOURCE_DIR}/kernels/*/starter.cc)
add_library(kerneldb_user_sources OBJECT EXCLUDE_FROM_ALL ${user_sources})
target_compile_options(kerneldb_user_sources PRIVATE -fopenmp -DMICROSECONDS=10)
target_link_libraries(kerneldb_user_sources PRIVATE kerneldb_interface)
