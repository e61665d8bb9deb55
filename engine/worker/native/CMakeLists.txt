# A worker shares some inline functions with the runner, but links none of its libraries: whatever
# it loaded would share the process, and the caches, with the kernel.
add_library(kerneldb_worker STATIC mapped_arena.cc sampling.cc serve.cc)
set_target_properties(kerneldb_worker PROPERTIES UNITY_BUILD ${KERNELDB_UNITY})
target_include_directories(kerneldb_worker PUBLIC
  ${PROJECT_BINARY_DIR}/headers/kerneldb_base/public
  ${PROJECT_BINARY_DIR}/headers/kerneldb_engine/public)
target_link_libraries(kerneldb_worker
  PUBLIC kerneldb_interface
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
# Bound at start-up: no call in a timed region then waits for the dynamic linker.
target_link_options(kerneldb_worker PUBLIC LINKER:-z,now LINKER:-z,relro)

add_executable(kerneldb_cpu_worker cpu_main.cc)
set_target_properties(kerneldb_cpu_worker PROPERTIES
  OUTPUT_NAME cpu-worker RUNTIME_OUTPUT_DIRECTORY ${KERNELDB_LIB_DIR})
target_compile_options(kerneldb_cpu_worker PRIVATE -O2)
target_link_libraries(kerneldb_cpu_worker PRIVATE kerneldb_worker)
add_dependencies(kerneldb_engine kerneldb_cpu_worker)
