find_package(Boost REQUIRED COMPONENTS context)

# NVIDIA's headers without its libraries.
add_library(kerneldb_cuda_headers INTERFACE)
target_include_directories(kerneldb_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

kerneldb_library(kerneldb_emulator SHARED)
target_link_libraries(kerneldb_emulator
  PUBLIC kerneldb_cuda_headers PRIVATE Boost::context fmt::fmt ${CMAKE_DL_LIBS})
target_compile_options(kerneldb_emulator PRIVATE -O2 -fno-semantic-interposition)
# It must call its own copy of an inline function, and not a kernel's, which is instrumented.
target_link_options(kerneldb_emulator PRIVATE LINKER:-Bsymbolic-functions)

# It is NVML, the driver and cuBLAS too, for a program that links it and so searches this folder first.
foreach(name libnvidia-ml.so.1 libcuda.so.1 libcublas.so.${CUDAToolkit_VERSION_MAJOR})
  file(CREATE_LINK libkerneldb_emulator.so ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()

# The host compiler's options for a .cu file.
set(KERNELDB_EMULATION_FLAGS -O1 -g1 -fno-strict-aliasing -Wno-unknown-pragmas
  -include ${CMAKE_CURRENT_SOURCE_DIR}/dialect.h
  -fsanitize=thread,alignment,bounds,signed-integer-overflow
  --param=tsan-instrument-func-entry-exit=0
  CACHE INTERNAL "")

# Compiles the .cu file SOURCE into TARGET, to run under the emulator.
function(kerneldb_emulate target source)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET source STEM stem)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rewrite_launches.cmake)
  # `make lint` knows device code by this extension.
  set(copy ${CMAKE_CURRENT_BINARY_DIR}/emulated/${target}/${stem}.cpp)
  add_custom_command(OUTPUT ${copy} DEPENDS ${source} ${script}
    COMMAND ${CMAKE_COMMAND} -DFROM=${source} -DTO=${copy} -P ${script})
  add_custom_target(${target}_${stem}_source DEPENDS ${copy})
  add_dependencies(emulated_sources ${target}_${stem}_source)
  add_dependencies(${target} ${target}_${stem}_source)
  set_source_files_properties(${copy} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "${KERNELDB_EMULATION_FLAGS};-iquote;${folder}")
  target_sources(${target} PRIVATE ${copy})
  target_link_libraries(${target} PRIVATE kerneldb_emulator kerneldb_interface)
endfunction()
