set(CMAKE_BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})

add_library(kerneldb_gallery MODULE gallery.cu)
set_target_properties(kerneldb_gallery PROPERTIES
  PREFIX "" OUTPUT_NAME gallery LIBRARY_OUTPUT_DIRECTORY ${KERNELDB_LIB_DIR})
target_compile_options(kerneldb_gallery PRIVATE ${KERNELDB_CUDA_TARGETS})
target_link_libraries(kerneldb_gallery PRIVATE kerneldb_interface CUDA::cudart)

configure_file(gpu-check ${KERNELDB_BIN_DIR}/gpu-check COPYONLY)

file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pytorch CONFIGURE_DEPENDS pytorch/*.py)
foreach(file IN LISTS files)
  configure_file(pytorch/${file} ${KERNELDB_LIB_DIR}/gpu_check/${file} COPYONLY)
endforeach()
