set(Boost_USE_STATIC_LIBS ON)  # Loading it would delay every command.
find_package(Boost REQUIRED COMPONENTS program_options)

# An object library, so that the linker keeps the commands, to which nothing refers by name.
kerneldb_library(kerneldb_query OBJECT)
target_link_libraries(kerneldb_query PUBLIC kerneldb_engine kerneldb_import
  PRIVATE Boost::program_options)
target_compile_definitions(kerneldb_query PRIVATE KERNELDB_VERSION="${PROJECT_VERSION}")

foreach(part templates assets)
  file(GLOB files CONFIGURE_DEPENDS report/${part}/*)
  kerneldb_embed(kerneldb_query report_${part} ${files})
endforeach()

add_executable(kerneldb main.cc)
target_link_libraries(kerneldb PRIVATE kerneldb_query)
set_target_properties(kerneldb PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${KERNELDB_BIN_DIR})
