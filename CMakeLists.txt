cmake_minimum_required(VERSION 3.25)
project(kerneldb VERSION 0.1.0 LANGUAGES C CXX)

option(KERNELDB_TESTS "Build the tests" OFF)
option(KERNELDB_UNITY "Compile each folder in a few large pieces: quicker from scratch" ON)
option(KERNELDB_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
include(tests/sanitize/build_types.cmake)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${KERNELDB_WERROR})
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Each piece of a library instantiates the same templates again, so on few cores one piece is
# quickest. The largest then takes 2 GB to compile.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
cmake_host_system_information(RESULT megabytes QUERY TOTAL_PHYSICAL_MEMORY)
if(cores LESS_EQUAL 4 AND megabytes GREATER 7000)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
else()
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
endif()
# GCC spends a tenth of its time on collecting garbage. Without that, the largest piece takes 3 GB.
math(EXPR megabytes_a_core "${megabytes} / ${cores}")
if(megabytes_a_core GREATER 3500)
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=3000000>)
endif()
# GCC 12 reports -Wrestrict falsely inside std::string (GCC bug 105329), and when it optimises,
# -Wmaybe-uninitialized inside std::optional (bug 80635).
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict;$<$<CONFIG:Release,Sanitize>:-Wno-maybe-uninitialized>>")

# The build folder is laid out as an installation is, so that the program finds its workers,
# kernels and headers relative to itself in both.
set(KERNELDB_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(KERNELDB_LIB_DIR ${PROJECT_BINARY_DIR}/lib/kerneldb)
set(KERNELDB_INCLUDE_DIR ${PROJECT_BINARY_DIR}/include)

# Lets TARGET include the current folder's headers by their full path, and lets what links TARGET
# include all of them but those in internal/. The repository's root is on no include path, so
# including a folder that is not linked, or another's internals, fails.
function(kerneldb_expose_headers target scope)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(root ${PROJECT_BINARY_DIR}/headers/${target})
  file(REMOVE_RECURSE ${root})
  file(GLOB entries RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
  foreach(entry IN LISTS entries)
    set(side public)
    if(entry STREQUAL internal)
      set(side internal)
      target_include_directories(${target} PRIVATE ${root}/internal)
    endif()
    file(MAKE_DIRECTORY ${root}/${side}/${folder})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${root}/${side}/${folder}/${entry} SYMBOLIC)
  endforeach()
  target_include_directories(${target} ${scope} ${root}/public)
endfunction()

# A library of every .cc file in and below the current folder, but for those named *main.cc.
function(kerneldb_library target type)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "main\\.cc$")
  add_library(${target} ${type} ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERNELDB_UNITY})
  kerneldb_expose_headers(${target} PUBLIC)
  # The libraries mostly wait for SQLite or a worker, and are no slower at -O1, which compiles in
  # three quarters of the time. `base`, and the engine's loops over tensors, set higher levels.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# Compiles text files into TARGET: "embedded/NAME.inc" expands to {"file name", "text"} pairs.
function(kerneldb_embed target name)
  set(pairs "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    cmake_path(GET path FILENAME file_name)
    string(APPEND pairs "{\"${file_name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(root ${PROJECT_BINARY_DIR}/generated/${target})
  file(CONFIGURE OUTPUT ${root}/embedded/${name}.inc CONTENT "@pairs@" @ONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${root})
endfunction()

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)
include(kernels/cuda/toolkit.cmake)

add_subdirectory(base)
add_subdirectory(db/model)
add_subdirectory(db/store)
add_subdirectory(db/kernelbench)
add_subdirectory(db/nsight)
add_subdirectory(db/trace)
add_subdirectory(db/bundle)
add_subdirectory(db/import)
add_subdirectory(kernels)
add_subdirectory(engine)
add_subdirectory(query)
# Ninja starts steps in this order, so these short ones keep every core busy to the end.
add_subdirectory(kernels/cpu)
add_subdirectory(kernels/cuda)

if(KERNELDB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(install.cmake)
