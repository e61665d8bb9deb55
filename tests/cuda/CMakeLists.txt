# The .cu files as the emulator compiles them, for the linter. Without CUDA there are none.
add_custom_target(emulated_sources)

# The emulator answers the calls that GCC's sanitizers insert, and is written to NVIDIA's headers.
if(NOT KERNELDB_HAS_CUDA OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()

add_subdirectory(emulator)

# The CUDA files of lib/kerneldb/ again, built for the emulator. tests/cli/ lays them over a copy of
# the real ones, in a temporary folder.
set(emulated ${CMAKE_CURRENT_BINARY_DIR}/overlay)

function(kerneldb_emulated_kernel target source folder)
  cmake_path(GET source STEM stem)
  add_library(${target} MODULE)
  kerneldb_emulate(${target} ${source})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${stem}
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

kerneldb_test(cuda_test kerneldb_engine ${CMAKE_DL_LIBS})
target_sources(cuda_test PRIVATE emulated_kernel.cc ../kernels/loaded_kernel.cc)
kerneldb_emulate(cuda_test ${CMAKE_CURRENT_SOURCE_DIR}/planted.cu)
target_compile_definitions(cuda_test PRIVATE KERNELDB_EMULATED_KERNELS="${emulated}/kernels")

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*/*.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM stem)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME operation)
  kerneldb_emulated_kernel(emulated_${operation}_${stem} ${source} ${emulated}/kernels/${operation})
  add_dependencies(cuda_test emulated_${operation}_${stem} ${operation}_problem)
endforeach()

# The build has no other use for the starters, but nvcc must accept them.
list(FILTER sources INCLUDE REGEX "starter\\.cu$")
add_library(cuda_starters OBJECT ${sources})
set_target_properties(cuda_starters PROPERTIES UNITY_BUILD OFF)
target_compile_options(cuda_starters PRIVATE -gencode=arch=compute_80,code=sm_80)
target_link_libraries(cuda_starters PRIVATE kerneldb_interface)

kerneldb_emulated_kernel(emulated_gallery ${PROJECT_SOURCE_DIR}/engine/gpu_check/gallery.cu ${emulated})

add_executable(emulated_cuda_worker small_machine.cc)
kerneldb_emulate(emulated_cuda_worker ${PROJECT_SOURCE_DIR}/engine/worker/cuda/launches.cu)
target_link_libraries(emulated_cuda_worker
  PRIVATE kerneldb_cuda_timer kerneldb_cuda_worker_host kerneldb_worker)
set_target_properties(emulated_cuda_worker PROPERTIES
  OUTPUT_NAME cuda-worker RUNTIME_OUTPUT_DIRECTORY ${emulated})

add_library(emulated_cuda_library MODULE small_machine.cc)
foreach(source device_memory.cu launches.cu)
  kerneldb_emulate(emulated_cuda_library ${PROJECT_SOURCE_DIR}/engine/worker/cuda/${source})
endforeach()
target_link_libraries(emulated_cuda_library PRIVATE kerneldb_cuda_timer kerneldb_cuda_library_host)
set_target_properties(emulated_cuda_library PROPERTIES PREFIX "" OUTPUT_NAME cuda_library
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${emulated})
add_dependencies(cuda_test emulated_cuda_library)
target_compile_definitions(cuda_test PRIVATE KERNELDB_EMULATED_LIBRARY="${emulated}/cuda_library.so")

# For the tests that compile a user's kernel: the command that builds one for the emulator.
string(JOIN "\n" command ${CMAKE_CXX_COMPILER} -std=c++20 -fPIC ${KERNELDB_EMULATION_FLAGS}
  "-I$<JOIN:${CUDAToolkit_INCLUDE_DIRS},\n-I>")
file(GENERATE OUTPUT emulator-command.txt CONTENT "${command}")
file(GENERATE OUTPUT nvcc-path.txt CONTENT "${CMAKE_CUDA_COMPILER}")
