# The CPU kernels, and what they share. The sources are apart from any unity build, because
# Highway includes each of them again for every instruction set.

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(hwy CONFIG REQUIRED)
# oneDNN's own CMake package asks for OpenCL, which is not needed here.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl_version.h REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)
file(STRINGS ${DNNL_INCLUDE_DIR}/oneapi/dnnl/dnnl_version.h dnnl_version
  REGEX "define DNNL_VERSION_(MAJOR|MINOR|PATCH)")
string(REGEX MATCHALL "[0-9]+" dnnl_version "${dnnl_version}")
string(JOIN . dnnl_version ${dnnl_version})

# What compiling any of these sources takes. Tests use it to build them in other ways.
add_library(kerneldb_cpu_settings INTERFACE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/headers/kerneldb_cpu)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/kernels ${PROJECT_BINARY_DIR}/headers/kerneldb_cpu/kernels
  SYMBOLIC)
target_include_directories(kerneldb_cpu_settings INTERFACE ${PROJECT_BINARY_DIR}/headers/kerneldb_cpu)
target_include_directories(kerneldb_cpu_settings SYSTEM INTERFACE ${DNNL_INCLUDE_DIR})
# Unloading OpenMP's library would pull the code from under its idle threads.
target_link_options(kerneldb_cpu_settings INTERFACE LINKER:-z,nodelete LINKER:--as-needed)
target_link_libraries(kerneldb_cpu_settings INTERFACE
  kerneldb_interface OpenMP::OpenMP_CXX hwy::hwy ${DNNL_LIBRARY})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kerneldb_cpu STATIC ${sources})
set_target_properties(kerneldb_cpu PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(kerneldb_cpu PUBLIC kerneldb_cpu_settings)
target_compile_options(kerneldb_cpu PRIVATE -O2)
# This leaves AVX-512, AVX2, SSE4 and scalar code on x86, and NEON on Arm. The register tiles are
# arrays of vectors, which SVE's vectors of unknown size cannot form.
target_compile_definitions(kerneldb_cpu PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

kerneldb_add_kernels(cpu_baseline.cc LINK kerneldb_cpu OPTIONS -O3 LIBRARIES onednn=${dnnl_version})
kerneldb_add_kernels(cpu_tuned.cc LINK kerneldb_cpu OPTIONS -O2 LIBRARIES highway=${hwy_VERSION})
