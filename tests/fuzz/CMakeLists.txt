# libFuzzer targets, which clang builds whichever compiler builds the rest. To add one, write NAME.c,
# put inputs in seeds/NAME/, and add a barrow_add_fuzzer line. An input that fails belongs among the
# seeds, where every run tries it first. For a longer search:
#
#   mkdir found && BUILD/tests/fuzz/fuzz_NAME -max_total_time=600 found tests/fuzz/seeds/NAME

set(signature_parser shim/foreign/signature.c shim/foreign/token.c shim/foreign/type_names.c)

list(TRANSFORM signature_parser PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
foreach(name IN ITEMS signature_examples signature_properties)
  add_executable(${name} ${name}.c ${sources})
  target_link_libraries(${name} PRIVATE barrow_options)
  barrow_add_test(fuzz/${name} SECONDS 60 LABELS fuzz COMMAND ${name})
endforeach()

find_program(BARROW_CLANG clang)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
if(BARROW_CLANG AND NOT BARROW_HAS_LIBFUZZER)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe.c "int LLVMFuzzerTestOneInput(void) { return 0; }")
  execute_process(COMMAND ${BARROW_CLANG} ${sanitizers} probe.c -o probe
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set(BARROW_HAS_LIBFUZZER ON CACHE INTERNAL "clang can link libFuzzer and the sanitizers")
  endif()
endif()
if(NOT BARROW_HAS_LIBFUZZER)
  message(STATUS "Leaving out the fuzzers, which need clang and its libFuzzer")
  return()
endif()

# The other arguments are the sources under test, from the project's root.
function(barrow_add_fuzzer name)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/fuzz_${name})
  set(objects "")
  foreach(source IN ITEMS tests/fuzz/${name}.c ${ARGN})
    string(MAKE_C_IDENTIFIER "${name}/${source}" object)
    add_custom_command(OUTPUT ${object}.o DEPENDS ${PROJECT_SOURCE_DIR}/${source} DEPFILE ${object}.d
      COMMAND ${BARROW_CLANG} ${sanitizers} -std=gnu11 -O1 -g -Wall -Wextra -D_GNU_SOURCE
              $<$<BOOL:${BARROW_WERROR}>:-Werror> -I${PROJECT_SOURCE_DIR}
              -I${PROJECT_SOURCE_DIR}/include -MD -MF ${object}.d
              -c ${PROJECT_SOURCE_DIR}/${source} -o ${object}.o
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects ${CMAKE_CURRENT_BINARY_DIR}/${object}.o)
  endforeach()
  add_custom_command(OUTPUT ${program} DEPENDS ${objects}
    COMMAND ${BARROW_CLANG} ${sanitizers} ${objects} -o ${program} VERBATIM)
  add_custom_target(fuzzer_${name} ALL DEPENDS ${program})
  barrow_add_test(fuzz/${name} SECONDS 120 LABELS fuzz
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-briefly ${program} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
endfunction()

barrow_add_fuzzer(signature ${signature_parser})
barrow_add_fuzzer(settings shim/load/settings.c)
barrow_add_fuzzer(mounts runtime/base/text.c runtime/base/sandbox.c
  runtime/base/aside.c runtime/arch/x86_64/m_clone.S)

# The usual compiler sees the harnesses too, for its warnings and for compile_commands.json.
add_library(fuzz_harnesses OBJECT mounts.c settings.c signature.c)
target_link_libraries(fuzz_harnesses PRIVATE barrow_options)
