set(CMAKE_BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})

# All of the worker but its kernels and its runtime, for which the tests have stand-ins.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kerneldb_cuda_host OBJECT ${sources})
set_target_properties(kerneldb_cuda_host PROPERTIES UNITY_BUILD ${KERNELDB_UNITY})
target_include_directories(kerneldb_cuda_host SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(kerneldb_cuda_host PUBLIC kerneldb_worker fmt::fmt ${CMAKE_DL_LIBS})

add_executable(kerneldb_cuda_worker launches.cu)
set_target_properties(kerneldb_cuda_worker PROPERTIES
  OUTPUT_NAME cuda-worker RUNTIME_OUTPUT_DIRECTORY ${KERNELDB_LIB_DIR})
target_compile_options(kerneldb_cuda_worker PRIVATE ${KERNELDB_CUDA_TARGETS})
target_link_libraries(kerneldb_cuda_worker PRIVATE kerneldb_cuda_host CUDA::cudart)
