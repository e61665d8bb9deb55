# The CPU kernels twice more, under AddressSanitizer: as they are, and with wide/ in place of
# Highway, which gives any machine AVX-512's lane and register counts.
set(sanitize -fsanitize=address)
set(variants ${CMAKE_CURRENT_BINARY_DIR}/variants)

kerneldb_test(cpu_kernels_test kerneldb_engine kerneldb_cpu ${CMAKE_DL_LIBS})
target_sources(cpu_kernels_test PRIVATE loaded_kernel.cc)
target_link_options(cpu_kernels_test PRIVATE ${sanitize})
target_compile_definitions(cpu_kernels_test PRIVATE KERNELDB_KERNEL_VARIANTS="${variants}")

# Builds the operations' files that match PATTERN into variants/NAME/. What follows is compiled
# with them.
function(kerneldb_kernel_variant name pattern)
  add_library(cpu_${name} STATIC ${ARGN})
  set_target_properties(cpu_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(cpu_${name} PUBLIC -O0 -g1 ${sanitize})
  target_link_options(cpu_${name} PUBLIC ${sanitize})
  target_compile_definitions(cpu_${name} PUBLIC
    $<TARGET_PROPERTY:kerneldb_cpu,INTERFACE_COMPILE_DEFINITIONS>)
  target_link_libraries(cpu_${name} PUBLIC kerneldb_cpu_settings)

  set(targets cpu_${name})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*/${pattern})
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM stem)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME operation)
    set(target ${name}_${operation}_${stem})
    add_library(${target} MODULE ${source})
    set_target_properties(${target} PROPERTIES
      PREFIX "" OUTPUT_NAME ${stem} LIBRARY_OUTPUT_DIRECTORY ${variants}/${name}/${operation})
    target_link_libraries(${target} PRIVATE cpu_${name})
    add_dependencies(cpu_kernels_test ${target} ${operation}_${stem} ${operation}_problem)
    list(APPEND targets ${target})
  endforeach()
  # clang-tidy sees these sources in their ordinary build.
  set_target_properties(${targets} PROPERTIES
    CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
endfunction()

get_target_property(shared_sources kerneldb_cpu SOURCES)
kerneldb_kernel_variant(sanitized cpu_*.cc ${shared_sources})

list(FILTER shared_sources EXCLUDE REGEX "onednn")
kerneldb_kernel_variant(wide cpu_tuned.cc ${shared_sources})
set_target_properties(cpu_wide PROPERTIES UNITY_BUILD ON)
target_include_directories(cpu_wide BEFORE PUBLIC wide)
target_compile_options(cpu_wide PUBLIC -Wno-psabi)
