# A folder here that has a problem.cc is a built-in operation. The program finds everything by
# scanning lib/kerneldb/kernels/, which mirrors this tree:
#
#   OPERATION/problem.so          the operation
#   OPERATION/starter.{cc,cu}     what `kerneldb new` writes
#   OPERATION/model.py            its PyTorch Model: `torch-eager`, and the starter for a module
#   OPERATION/cpu_tuned.so        the implementation `cpu-tuned`; cuda_*.so run on the GPU
#   OPERATION/cpu_tuned.build     its compiler, flags and libraries, as "name=value" lines
#   **/*.{h,cc,cu,cuh}            the sources. A run stores the kernel's file, what that includes in
#                                 quotes, and for each such header the .cc or .cu file of its name.

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# What a kernel or a problem compiles against: <kerneldb/kernel.h> and its neighbours.
add_library(kerneldb_interface INTERFACE)
target_include_directories(kerneldb_interface INTERFACE include)
target_include_directories(kerneldb_interface SYSTEM INTERFACE ${DLPACK_INCLUDE_DIR})

# Copies FROM to TO when building, and adds TO to the list `copies`.
macro(kerneldb_copy from to)
  add_custom_command(OUTPUT ${to} DEPENDS ${from} COMMAND ${CMAKE_COMMAND} -E copy ${from} ${to})
  list(APPEND copies ${to})
endmacro()

file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.h *.cc *.cu *.cuh
  *.py)
foreach(file IN LISTS files)
  if(file MATCHES "^include/")
    kerneldb_copy(${CMAKE_CURRENT_SOURCE_DIR}/${file} ${KERNELDB_INCLUDE_DIR}/../${file})
  else()
    kerneldb_copy(${CMAKE_CURRENT_SOURCE_DIR}/${file} ${KERNELDB_LIB_DIR}/kernels/${file})
  endif()
endforeach()
kerneldb_copy(${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h ${KERNELDB_INCLUDE_DIR}/dlpack/dlpack.h)
add_custom_target(kerneldb_kernel_files DEPENDS ${copies})

add_custom_target(kerneldb_kernels ALL)
add_custom_target(kerneldb_cpu_kernels)  # With the problems: all that needs no CUDA.

# Builds FILE in each operation's folder that has it, as the target OPERATION_STEM. For example:
#   kerneldb_add_kernels(cpu_tuned.cc LINK kerneldb_cpu OPTIONS -O3 LIBRARIES highway=1.0.3)
# OPTIONS and LIBRARIES go into the implementation's record.
function(kerneldb_add_kernels file)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK;OPTIONS;LIBRARIES")
  cmake_path(GET file STEM stem)
  set(language CXX)
  if(file MATCHES "\\.cu$")
    set(language CUDA)
  endif()
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  string(JOIN " " flags ${CMAKE_${language}_FLAGS} ${CMAKE_${language}_FLAGS_${type}} ${arg_OPTIONS})
  string(JOIN "\n" build
    "compiler=${CMAKE_${language}_COMPILER_ID} ${CMAKE_${language}_COMPILER_VERSION}"
    "flags=${flags}" ${arg_LIBRARIES})

  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*/${file})
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME operation)
    set(target ${operation}_${stem})
    set(destination ${KERNELDB_LIB_DIR}/kernels/${operation})
    add_library(${target} MODULE ${source})
    set_target_properties(${target} PROPERTIES
      PREFIX "" OUTPUT_NAME ${stem} LIBRARY_OUTPUT_DIRECTORY ${destination}
      ${language}_VISIBILITY_PRESET hidden)
    target_compile_options(${target} PRIVATE ${arg_OPTIONS})
    target_link_libraries(${target} PRIVATE kerneldb_interface ${arg_LINK})
    file(CONFIGURE OUTPUT ${destination}/${stem}.build CONTENT "@build@\n" @ONLY)
    add_dependencies(${target} kerneldb_kernel_files)
    add_dependencies(kerneldb_kernels ${target})
    if(language STREQUAL CXX)
      add_dependencies(kerneldb_cpu_kernels ${target})
    endif()
  endforeach()
endfunction()

kerneldb_add_kernels(problem.cc OPTIONS -O3)
