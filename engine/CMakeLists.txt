# worker/ runs beside the kernel, in another process, and shares only headers with the rest.
file(GLOB worker_sources CONFIGURE_DEPENDS worker/*.cc)
list(FILTER worker_sources EXCLUDE REGEX "main\\.cc$")
add_library(kerneldb_worker STATIC ${worker_sources})
set_target_properties(kerneldb_worker PROPERTIES UNITY_BUILD ${KERNELDB_UNITY})
kerneldb_expose_headers(kerneldb_worker PUBLIC)
target_link_libraries(kerneldb_worker
  PUBLIC kerneldb_interface
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
# Bound at start-up: no call in a timed region then waits for the dynamic linker.
target_link_options(kerneldb_worker PUBLIC LINKER:-z,now LINKER:-z,relro)

add_executable(kerneldb_cpu_worker worker/cpu_main.cc)
set_target_properties(kerneldb_cpu_worker PROPERTIES
  OUTPUT_NAME cpu-worker RUNTIME_OUTPUT_DIRECTORY ${KERNELDB_LIB_DIR})
target_compile_options(kerneldb_cpu_worker PRIVATE -O2)
target_link_libraries(kerneldb_cpu_worker PRIVATE kerneldb_worker)

if(KERNELDB_HAS_CUDA)
  add_subdirectory(worker/cuda)
  add_subdirectory(gpu_check)
endif()

kerneldb_library(kerneldb_engine STATIC)
get_target_property(sources kerneldb_engine SOURCES)
list(FILTER sources EXCLUDE REGEX "/engine/worker/")
set_target_properties(kerneldb_engine PROPERTIES SOURCES "${sources}")
target_link_libraries(kerneldb_engine
  PUBLIC kerneldb_model kerneldb_interface
  PRIVATE kerneldb_import Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(kerneldb_engine kerneldb_cpu_worker kerneldb_kernel_files)
add_subdirectory(python)

# The loops over whole tensors must vectorise in every build type.
set_source_files_properties(
  check/comparison.cc device/cpu_caches.cc device/cpu_ceilings.cc tensor/generator.cc
  tensor/tensors.cc
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-ffp-contract=fast")
