# The folders in worker/ run beside the kernel, in another process, and are built apart.
kerneldb_library(kerneldb_engine STATIC)
get_target_property(sources kerneldb_engine SOURCES)
list(FILTER sources EXCLUDE REGEX "/engine/worker/[a-z]+/")
set(loops measure/comparison.cc device/cpu_caches.cc device/cpu_ceilings.cc tensor/generator.cc
  tensor/memory.cc)
list(TRANSFORM loops PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(REMOVE_ITEM sources ${loops})
set_target_properties(kerneldb_engine PROPERTIES SOURCES "${sources}")
target_link_libraries(kerneldb_engine
  PUBLIC kerneldb_store kerneldb_trace kerneldb_interface
  PRIVATE kerneldb_kernelbench kerneldb_nsight ${CMAKE_DL_LIBS})
add_dependencies(kerneldb_engine kerneldb_kernel_files)

# The loops over whole tensors must vectorise in every build type. They are a target, so that they
# can be compiled in one piece with flags of their own.
add_library(kerneldb_engine_loops OBJECT ${loops})
set_target_properties(kerneldb_engine_loops PROPERTIES UNITY_BUILD ${KERNELDB_UNITY})
target_compile_options(kerneldb_engine_loops PRIVATE -O3 -fno-math-errno -ffp-contract=fast)
target_include_directories(kerneldb_engine_loops PRIVATE ${PROJECT_BINARY_DIR}/headers/kerneldb_engine/public)
target_link_libraries(kerneldb_engine_loops PRIVATE kerneldb_store kerneldb_trace kerneldb_interface)
target_sources(kerneldb_engine PRIVATE $<TARGET_OBJECTS:kerneldb_engine_loops>)
# At -O3, GCC 12 sees an overflow in fmt::join that is not there.
set_source_files_properties(tensor/tensor.cc PROPERTIES COMPILE_OPTIONS "-O2;-ftree-vectorize")

add_subdirectory(worker/native)
add_subdirectory(worker/python)
if(KERNELDB_HAS_CUDA)
  add_subdirectory(worker/cuda)
  add_subdirectory(gpu_check)
endif()
