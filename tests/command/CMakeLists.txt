# The barrow command: each script here is the test command/NAME.

barrow_build_folder(programs scenes
  INCLUDE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests/workloads)

function(barrow_add_command_test name script)
  barrow_add_test(command/${name} SECONDS 120 LABELS command
    ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} COMMAND bash ${script})
endfunction()
barrow_add_scripts(${CMAKE_CURRENT_SOURCE_DIR} barrow_add_command_test)

# libFuzzer is clang's, whichever compiler builds the rest.
find_program(CLANG clang)
if(CLANG)
  execute_process(COMMAND ${CLANG} -fsanitize=fuzzer,address,undefined -x c /dev/null -o /dev/null
                          -Wl,--defsym=LLVMFuzzerTestOneInput=0
                  RESULT_VARIABLE fuzzer_missing OUTPUT_QUIET ERROR_QUIET)
endif()
if(NOT CLANG OR fuzzer_missing)
  return()
endif()

set(command ${PROJECT_SOURCE_DIR}/tools/barrow)
file(GLOB headers ${command}/base/*.h ${command}/target/*.h ${PROJECT_SOURCE_DIR}/include/*.h)
set(harness ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/layout.c)
set(sources base/base.c base/map.c base/text.c target/proc.c target/layout.c)
list(TRANSFORM sources PREPEND ${command}/)
add_custom_command(OUTPUT fuzz_layout DEPENDS ${harness} ${sources} ${headers} VERBATIM
  COMMAND ${CLANG} -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
          -fno-sanitize=pointer-overflow -D_GNU_SOURCE -I${command} -I${PROJECT_SOURCE_DIR}/include
          ${harness} ${sources} -lz -o fuzz_layout)
add_custom_target(command_fuzz_layout ALL DEPENDS fuzz_layout)

# The usual compiler sees the harness too, for its warnings and for compile_commands.json.
add_library(command_harness_layout OBJECT ${harness})
target_include_directories(command_harness_layout PRIVATE ${command} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(command_harness_layout PRIVATE _GNU_SOURCE)
