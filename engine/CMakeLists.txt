# The folders in worker/ run beside the kernel, in another process, and are built apart.
kerneldb_library(kerneldb_engine STATIC)
get_target_property(sources kerneldb_engine SOURCES)
list(FILTER sources EXCLUDE REGEX "/engine/worker/[a-z]+/")
set_target_properties(kerneldb_engine PROPERTIES SOURCES "${sources}")
target_link_libraries(kerneldb_engine
  PUBLIC kerneldb_store kerneldb_trace kerneldb_interface
  PRIVATE kerneldb_kernelbench kerneldb_nsight ${CMAKE_DL_LIBS})
add_dependencies(kerneldb_engine kerneldb_kernel_files)

# The loops over whole tensors must vectorise in every build type.
set_source_files_properties(
  measure/comparison.cc device/cpu_caches.cc device/cpu_ceilings.cc tensor/generator.cc
  tensor/memory.cc
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-ffp-contract=fast")
# At -O3, GCC 12 sees an overflow in fmt::join that is not there.
set_source_files_properties(tensor/tensor.cc PROPERTIES COMPILE_OPTIONS "-O2;-ftree-vectorize")

add_subdirectory(worker/native)
add_subdirectory(worker/python)
if(KERNELDB_HAS_CUDA)
  add_subdirectory(worker/cuda)
  add_subdirectory(gpu_check)
endif()
