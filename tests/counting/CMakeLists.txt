# libbarrow-counting.so: the library, made to count what its Ps contend for; see count.c.
if(NOT CMAKE_C_COMPILER_ID STREQUAL "GNU")
  return()
endif()

get_target_property(sources barrow_gate SOURCES)
add_library(barrow_counting SHARED ${sources} count.c $<TARGET_OBJECTS:barrow_library>)
target_link_libraries(barrow_counting PRIVATE barrow_options Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(barrow_counting PRIVATE -O1 -g0 -fno-lto -mgeneral-regs-only
  -fno-stack-protector -fcf-protection=none -Wp,-U_FORTIFY_SOURCE)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS
  "-fsanitize=thread;--param=tsan-instrument-func-entry-exit=0;-Wno-tsan")
set_source_files_properties(count.c PROPERTIES COMPILE_OPTIONS -Wno-missing-prototypes)
target_link_options(barrow_counting PRIVATE LINKER:-z,now LINKER:-z,defs
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/shim/exports.map
  LINKER:--script=${PROJECT_SOURCE_DIR}/shim/sections.ld)
set_target_properties(barrow_counting PROPERTIES OUTPUT_NAME barrow-counting
  C_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The linter reads this command for count.c, and the library's own for the rest.
add_library(barrow_counting_linted OBJECT EXCLUDE_FROM_ALL count.c)
target_link_libraries(barrow_counting_linted PRIVATE barrow_options)

barrow_add_suite(counting 120)
# When other tests keep the Ms from the processors, sysmon polls for them through the global queue.
set_tests_properties(counting/common_paths_take_no_global_lock PROPERTIES RUN_SERIAL ON)
