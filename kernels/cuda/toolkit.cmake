# Looks for the CUDA toolkit, and sets KERNELDB_HAS_CUDA. A language must be enabled from the top
# folder, which therefore includes this.
option(KERNELDB_CUDA "Build the CUDA kernels and worker, if there is a toolkit" ON)

set(KERNELDB_HAS_CUDA OFF)
if(KERNELDB_CUDA)
  # Debian 12's CMake fails on a toolkit that lacks this library, as CUDA 13 does. Nothing links it.
  if(CMAKE_VERSION VERSION_LESS 3.26)
    add_library(CUDA::nvToolsExt INTERFACE IMPORTED)
  endif()
  find_package(CUDAToolkit 12 QUIET)
endif()
if(NOT KERNELDB_CUDA OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublas)
  message(STATUS "Building without CUDA, which needs nvcc and cuBLAS of version 12 or later")
  return()
endif()

set(KERNELDB_HAS_CUDA ON)
set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "")
# Machine code for Ampere and Hopper, and PTX that the driver compiles for later GPUs. The kernels
# use no instruction newer than Ampere's, so one pass of the compiler serves all three.
set(KERNELDB_CUDA_TARGETS "-gencode=arch=compute_80,code=[sm_80,sm_90,compute_80]"
  CACHE STRING "The nvcc option that names the GPUs to build for")
set(CMAKE_CUDA_ARCHITECTURES OFF)
enable_language(CUDA)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # It does not know that nvcc speaks C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_FLAGS_RELEASE -O2)
# With one runtime in a process, the worker sees the error of a kernel's failed launch.
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
