# Read by cpack. dpkg-shlibdeps sees only what is linked, so this adds the packages of the libraries
# that barrow loads with dlopen.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(packages "")
foreach(library IN LISTS CPACK_BARROW_LOADED_LATER)
  get_filename_component(library ${library} REALPATH)
  # dpkg may know the file under /lib or under /usr/lib.
  string(REGEX REPLACE "^/usr/lib" "*/lib" pattern ${library})
  execute_process(COMMAND dpkg-query --search ${pattern} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(NOT owner MATCHES "^([a-z0-9.+-]+):")
    message(FATAL_ERROR "barrow loads ${library}, which no package provides. Install Debian's "
                        "build of that library, and configure a new build folder.")
  endif()
  list(APPEND packages ${CMAKE_MATCH_1})
endforeach()
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS ${CPACK_DEBIAN_PACKAGE_DEPENDS} ${packages})
