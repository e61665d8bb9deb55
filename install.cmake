# `cmake --install`, and the Debian package. The program finds the rest relative to itself, so the
# layout is that of the build folder.

install(TARGETS kerneldb RUNTIME DESTINATION bin COMPONENT base)
# gallery.so and gpu_check/ serve only gpu-check, which is not installed.
set(cuda_files "cuda[-_][a-z]*(\\.so|\\.build)?")
install(DIRECTORY ${KERNELDB_LIB_DIR} DESTINATION lib COMPONENT base USE_SOURCE_PERMISSIONS
  REGEX "/(${cuda_files}|gallery\\.so|gpu_check|__pycache__)$" EXCLUDE)
install(DIRECTORY ${KERNELDB_INCLUDE_DIR}/kerneldb DESTINATION include COMPONENT base)
install(FILES query/completion.bash
  DESTINATION share/bash-completion/completions RENAME kerneldb COMPONENT base)
install(FILES README.md LICENSE DESTINATION share/doc/kerneldb COMPONENT base)
install(DIRECTORY docs examples DESTINATION share/doc/kerneldb COMPONENT base USE_SOURCE_PERMISSIONS
  PATTERN "*.mk" EXCLUDE)

# These two stay out of the package, which needs no CUDA and takes DLPack from Debian.
install(DIRECTORY ${KERNELDB_LIB_DIR} DESTINATION lib COMPONENT cuda USE_SOURCE_PERMISSIONS
  FILES_MATCHING REGEX "/${cuda_files}$")
install(DIRECTORY ${KERNELDB_INCLUDE_DIR}/dlpack DESTINATION include COMPONENT dlpack)

set(CPACK_GENERATOR DEB)
set(CPACK_COMPONENTS_ALL base)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The kerneldb authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Checks, times and ranks compute kernels")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Keeps measured and imported results in one SQLite file.")
set(CPACK_DEBIAN_BASE_PACKAGE_NAME kerneldb)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, libdlpack-dev")
include(CPack)
