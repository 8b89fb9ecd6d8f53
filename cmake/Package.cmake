# What `cpack -G DEB` gives.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "the barrow authors")
set(CPACK_PACKAGE_VENDOR "the barrow authors")
set(CPACK_PACKAGE_DESCRIPTION
"barrow is a library to preload. It runs the threads of a program on a few
kernel threads, and hands a blocked one's work to another. The barrow command
starts programs that way, and says what the threads of any process are doing.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS gdb)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_BARROW_LOADED_LATER ${BARROW_ZYDIS_SONAME_PATH} ${BARROW_FFI_SONAME_PATH})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageDepends.cmake)

include(CPack)
