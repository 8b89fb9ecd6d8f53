# The barrow command. Each folder uses only those before it:
#
#   base/      memory, text and output
#   target/    reading another process: /proc, ptrace, and the layouts of barrow_layout.h
#   stacks/    unwinding and symbols
#   languages/ the frames, names and locks of Java and Python
#   report/    a snapshot of every thread
#   graph/     who waits for whom, over a few snapshots
#   verdict/   which of those waits are trouble, in words
#   documents/ what why and dump say, as JSON and as text
#   monitor/   following a process over time, without stacks
#   recording/ the flight recorder, and its files
#   page/      a recording as a web page
#   top/       the screen of barrow top
#   formats/   files for other tools: pprof, Perfetto, Prometheus
#   launch/    starting a program with the library preloaded
#   doctor/    whether a running service can use barrow, and what it would gain
#   commands/  one file for each command

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(COMMAND_NEEDS REQUIRED IMPORTED_TARGET
  json-c libunwind-generic libdw libelf mount ncursesw zlib)
find_library(IBERTY_LIBRARY iberty REQUIRED)

# One SYSTEM_CALL(name) for each call that the kernel's headers know.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd.h -x c /dev/null
  OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "#define __NR_[a-z0-9_]+" calls "${macros}")
list(TRANSFORM calls REPLACE "#define __NR_(.*)" "SYSTEM_CALL(\\1)")
list(SORT calls)
list(JOIN calls "\n" calls)
file(CONFIGURE OUTPUT system_calls.inc CONTENT "${calls}\n")

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

file(GLOB sources CONFIGURE_DEPENDS */*.c */*/*.c)
# The library's own parsers, so that `run` refuses exactly what the library would complain of.
set(parsers load/settings.c foreign/signature.c foreign/token.c foreign/type_names.c)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/shim/)
add_executable(barrow main.c ${sources} ${parsers})
target_include_directories(barrow PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(barrow PRIVATE BARROW_BIN_TO_LIB="${bin_to_lib}")
target_link_libraries(barrow PRIVATE
  barrow_options PkgConfig::COMMAND_NEEDS ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(barrow PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
