# Tests of runtime/ alone, and of the settings parser. Each NAME_test.c is the test unit/NAME.
# UNIT_SEED=N in the environment varies their random choices.
find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
endif()
if(NOT CMOCKA_FOUND)
  message(STATUS "cmocka is missing, so the unit tests will be skipped")
  add_test(NAME unit COMMAND sh -c "echo 'cmocka is missing'; exit 77")
  set_tests_properties(unit PROPERTIES SKIP_RETURN_CODE 77 LABELS unit)
  return()
endif()

# A copy of its own, so that the scheduler's assertions are on in every kind of build.
barrow_sources(runtime_sources runtime)
add_library(unit_support STATIC ${runtime_sources} ${PROJECT_SOURCE_DIR}/shim/load/settings.c stage.c)
target_link_libraries(unit_support PUBLIC barrow_options PkgConfig::CMOCKA Threads::Threads)
target_compile_options(unit_support PUBLIC -UNDEBUG -U_FORTIFY_SOURCE -fno-stack-protector
                                           -mgeneral-regs-only)
target_link_options(unit_support PUBLIC LINKER:--wrap=m_clone LINKER:-z,now)
set_target_properties(unit_support PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

file(GLOB sources CONFIGURE_DEPENDS *_test.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM program)
  string(REGEX REPLACE "_test$" "" name ${program})
  add_executable(unit_${name} ${source})
  target_link_libraries(unit_${name} PRIVATE unit_support)
  set_target_properties(unit_${name} PROPERTIES OUTPUT_NAME ${program}
                                                INTERPROCEDURAL_OPTIMIZATION OFF)
  add_test(NAME unit/${name} COMMAND unit_${name})
  set_tests_properties(unit/${name} PROPERTIES TIMEOUT 120 LABELS unit)
endforeach()
