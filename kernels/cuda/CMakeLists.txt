if(NOT KERNELDB_HAS_CUDA)
  return()
endif()

set(CMAKE_BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})

# Only the kernels that call cuBLAS load it.
add_library(kerneldb_cuda_libraries INTERFACE)
target_link_options(kerneldb_cuda_libraries INTERFACE LINKER:--as-needed)
target_link_libraries(kerneldb_cuda_libraries INTERFACE CUDA::cublas)
# The tests' build makes errors of these warnings, so no kernel there spills a register.
target_compile_options(kerneldb_cuda_libraries INTERFACE
  -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  $<$<BOOL:${KERNELDB_WERROR}>:-Xptxas=--warning-as-error>)

foreach(file cuda_baseline.cu cuda_tuned.cu)
  kerneldb_add_kernels(${file} LINK kerneldb_cuda_libraries
    OPTIONS ${KERNELDB_CUDA_TARGETS} --extended-lambda -lineinfo
    LIBRARIES cuda=${CUDAToolkit_VERSION})
endforeach()
