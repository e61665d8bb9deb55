# Two things are built here: cuda-worker, which holds a native kernel, and cuda_library.so, for the
# runner and for Python. The tests build both again for the emulator, from the same host code.
set(CMAKE_BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})

function(kerneldb_cuda_host_code target)
  add_library(${target} OBJECT ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERNELDB_UNITY}
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_include_directories(${target}
    PUBLIC $<TARGET_PROPERTY:kerneldb_worker,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${target} PUBLIC kerneldb_interface fmt::fmt ${CMAKE_DL_LIBS})
endfunction()

kerneldb_cuda_host_code(kerneldb_cuda_timer device_block.cc nvml.cc stopwatch.cc timer.cc)
kerneldb_cuda_host_code(kerneldb_cuda_worker_host cuda_backend.cc main.cc probe.cc tensor_cores.cc)
kerneldb_cuda_host_code(kerneldb_cuda_library_host library.cc)

add_executable(kerneldb_cuda_worker launches.cu)
set_target_properties(kerneldb_cuda_worker PROPERTIES
  OUTPUT_NAME cuda-worker RUNTIME_OUTPUT_DIRECTORY ${KERNELDB_LIB_DIR})
target_compile_options(kerneldb_cuda_worker PRIVATE ${KERNELDB_CUDA_TARGETS})
target_link_libraries(kerneldb_cuda_worker
  PRIVATE kerneldb_cuda_timer kerneldb_cuda_worker_host kerneldb_worker CUDA::cudart)

add_library(kerneldb_cuda_library MODULE device_memory.cu launches.cu)
set_target_properties(kerneldb_cuda_library PROPERTIES
  PREFIX "" OUTPUT_NAME cuda_library LIBRARY_OUTPUT_DIRECTORY ${KERNELDB_LIB_DIR}
  CUDA_RUNTIME_LIBRARY None CUDA_VISIBILITY_PRESET hidden)
target_compile_options(kerneldb_cuda_library
  PRIVATE ${KERNELDB_CUDA_TARGETS} --expt-relaxed-constexpr)
target_link_libraries(kerneldb_cuda_library
  PRIVATE kerneldb_cuda_timer kerneldb_cuda_library_host CUDA::cudart_static)
