# The Python worker is its source, copied to lib/kerneldb/python/, and one small library.
set(destination ${KERNELDB_LIB_DIR}/python)

add_library(kerneldb_python_worker MODULE arena.cc ../native/mapped_arena.cc
  ${PROJECT_SOURCE_DIR}/base/confinement.cc)
set_target_properties(kerneldb_python_worker PROPERTIES
  PREFIX "" OUTPUT_NAME arena LIBRARY_OUTPUT_DIRECTORY ${destination})
target_include_directories(kerneldb_python_worker
  PRIVATE $<TARGET_PROPERTY:kerneldb_worker,INTERFACE_INCLUDE_DIRECTORIES>)

target_link_libraries(kerneldb_python_worker PRIVATE kerneldb_interface)
target_compile_options(kerneldb_python_worker PRIVATE -O3)

set(copies "")
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.py)
foreach(file IN LISTS files)
  kerneldb_copy(${CMAKE_CURRENT_SOURCE_DIR}/${file} ${destination}/${file})
endforeach()
add_custom_target(kerneldb_python_files DEPENDS ${copies})

add_dependencies(kerneldb_engine kerneldb_python_worker kerneldb_python_files)
