# Tests of the patcher without the scheduler; see stage.h. Each NAME_test.c is the test patch/NAME.
# UNIT_SEED=N in the environment varies their random choices.
pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  barrow_add_test(patch SECONDS 10 LABELS patch COMMAND sh -c "echo 'cmocka is missing' && exit 77")
  return()
endif()

foreach(library IN ITEMS caller.c canvas.S sites.S)
  cmake_path(GET library STEM name)
  add_library(patch_${name} SHARED lib/${library})
  target_include_directories(patch_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(patch_${name} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
  string(TOUPPER ${name} macro)
  list(APPEND library_paths ${macro}_LIBRARY="$<TARGET_FILE:patch_${name}>")
endforeach()

barrow_sources(patcher shim/code ${shim_arch}/patch ${shim_arch}/decode ${shim_arch}/unwind)
set(borrowed interpose/arch/x86_64/program.S runtime/base/lock.c runtime/base/pool.c runtime/base/text.c runtime/base/sandbox.c
  runtime/base/aside.c runtime/arch/x86_64/m_clone.S)
list(TRANSFORM borrowed PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(patch_stage STATIC ${patcher} ${borrowed}
  stage.c stage_gate.S canvas.c cpu_run.S random_code.c)
target_link_libraries(patch_stage PUBLIC barrow_options PkgConfig::CMOCKA Threads::Threads)
target_compile_options(patch_stage PUBLIC -UNDEBUG)
target_compile_definitions(patch_stage PUBLIC ${library_paths})
target_link_options(patch_stage PUBLIC LINKER:-z,now)
add_dependencies(patch_stage patch_caller patch_canvas patch_sites)

file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM program)
  string(REGEX REPLACE "_test$" "" name ${program})
  add_executable(patch_${program} ${source})
  target_link_libraries(patch_${program} PRIVATE patch_stage)
  barrow_add_test(patch/${name} SECONDS 120 LABELS patch COMMAND patch_${program})
endforeach()
target_link_options(patch_other_modules_test PRIVATE -no-pie)

add_executable(patch_survey survey.c)
target_link_libraries(patch_survey PRIVATE patch_stage)
barrow_add_test(patch/against_objdump SECONDS 120 LABELS patch
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/against_objdump.py $<TARGET_FILE:patch_survey>)

# tests/fuzz has looked for libFuzzer. The seeds are the unwind tables of this folder's libraries.
if(BARROW_HAS_LIBFUZZER)
  set(fuzzer ${CMAKE_CURRENT_BINARY_DIR}/fuzz_eh_frame)
  set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
  set(take_tables ${CMAKE_OBJCOPY} -O binary -j .eh_frame_hdr -j .eh_frame)
  set(sources ${patcher})
  list(FILTER sources INCLUDE REGEX "/(dwarf|eh_frame|unwind)\\.c$")
  list(APPEND sources ${CMAKE_CURRENT_SOURCE_DIR}/fuzz_eh_frame.c)
  file(GLOB headers ${PROJECT_SOURCE_DIR}/shim/code/*.h ${PROJECT_SOURCE_DIR}/${shim_arch}/unwind/*.h)
  file(MAKE_DIRECTORY ${seeds})
  add_custom_command(OUTPUT ${fuzzer} DEPENDS ${sources} ${headers} patch_caller patch_sites
    COMMAND ${BARROW_CLANG} -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -std=gnu11
            -O1 -g -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
            ${sources} -o ${fuzzer}
    COMMAND ${take_tables} $<TARGET_FILE:patch_caller> ${seeds}/caller
    COMMAND ${take_tables} $<TARGET_FILE:patch_sites> ${seeds}/sites
    VERBATIM)
  add_custom_target(fuzzer_eh_frame ALL DEPENDS ${fuzzer})
  barrow_add_test(patch/fuzz_eh_frame SECONDS 120 LABELS patch fuzz
    COMMAND ${PROJECT_SOURCE_DIR}/tests/fuzz/run-briefly ${fuzzer} ${seeds})
endif()
