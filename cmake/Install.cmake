# What `cmake --install` gives. No file names the prefix, so the tree can be moved.

install(TARGETS barrow barrow_library)
install(FILES include/barrow.h TYPE INCLUDE)
install(FILES tools/gdb/barrow-gdb.py DESTINATION ${CMAKE_INSTALL_DATADIR}/barrow)
install(FILES tools/completion/barrow.bash RENAME barrow
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES deploy/barrow.rules.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/barrow)
# systemd looks in lib/, whatever the distribution calls its folder of libraries.
install(DIRECTORY deploy/ DESTINATION lib/systemd/system
  FILES_MATCHING PATTERN *.service PATTERN *.timer)
install(FILES LICENSE RENAME copyright TYPE DOC)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC)

file(GLOB pages CONFIGURE_DEPENDS man/*.[1-8])
foreach(page IN LISTS pages)
  string(REGEX MATCH ".$" section ${page})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()

file(RELATIVE_PATH lib_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" lib_to_prefix "${lib_to_prefix}")
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/barrow.pc.in barrow.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/barrow.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
