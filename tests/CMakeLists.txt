# Tests are found by their folder, so adding one takes no change here.
#
#   Folder      Test names                          Labels
#   cases/      case/NAME/{native,p1,p2,p8,nopatch} case, and the last part of the name
#   product/    product/NAME                        product
#   real/       real/NAME                           real
#               real/NAME/native                    baseline (tools/check leaves these out)

enable_language(CXX)
find_package(Threads REQUIRED)
find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(FUSE IMPORTED_TARGET fuse3)
endif()

set(run_on_barrow ${CMAKE_CURRENT_SOURCE_DIR}/run-on-barrow)
set(library $<TARGET_FILE:barrow_library>)

# Compiles TARGET as an ordinary program would be, whatever the build type.
function(barrow_ordinary_code target)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -O2 -g -Wall -Wextra -U_FORTIFY_SOURCE
                                           $<$<BOOL:${BARROW_WERROR}>:-Werror>)
  target_link_libraries(${target} PRIVATE Threads::Threads m)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_EXTENSIONS ON C_VISIBILITY_PRESET default
    CXX_STANDARD 20 CXX_EXTENSIONS ON CXX_VISIBILITY_PRESET default
    INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

# Builds each FOLDER/NAME.c or .cpp as OUTPUT/NAME, and each FOLDER/lib/NAME.c as
# OUTPUT/lib/libNAME.so, which the programs find by rpath. Their targets are OUTPUT_NAME and
# OUTPUT_libNAME. Sets ${OUTPUT}_names to the programs' names.
function(barrow_build_folder folder output)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "INCLUDE;EXCEPT")
  set(destination ${CMAKE_CURRENT_BINARY_DIR}/${output})

  file(GLOB sources CONFIGURE_DEPENDS ${folder}/lib/*.c ${folder}/lib/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(target ${output}_lib${name})
    add_library(${target} SHARED ${source})
    barrow_ordinary_code(${target})
    target_include_directories(${target} PRIVATE ${arg_INCLUDE})
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${destination}/lib)
  endforeach()

  set(names "")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    if(name IN_LIST arg_EXCEPT)
      continue()
    endif()
    set(target ${output}_${name})
    add_executable(${target} ${source})
    barrow_ordinary_code(${target})
    target_include_directories(${target} PRIVATE ${arg_INCLUDE})
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${destination}
      BUILD_RPATH "$ORIGIN/lib" ENABLE_EXPORTS ON)
    list(APPEND names ${name})
  endforeach()
  set(${output}_names ${names} PARENT_SCOPE)
endfunction()

function(barrow_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SECONDS" "COMMAND;LABELS;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT ${arg_SECONDS} SKIP_RETURN_CODE 77
    LABELS "${arg_LABELS}" ENVIRONMENT "${arg_ENVIRONMENT}")
endfunction()

# The native run shows that the case describes Linux; the others, that barrow does the same.
function(barrow_add_case name)
  set(program $<TARGET_FILE:cases_${name}>)
  barrow_add_test(case/${name}/native SECONDS 60 LABELS case native COMMAND ${program})
  foreach(procs 1 2 8)
    barrow_add_test(case/${name}/p${procs} SECONDS 60 LABELS case p${procs}
      ENVIRONMENT GOMAXPROCS=${procs} COMMAND ${run_on_barrow} ${library} ${program})
  endforeach()
  barrow_add_test(case/${name}/nopatch SECONDS 60 LABELS case nopatch
    ENVIRONMENT GOMAXPROCS=2 BARROW_DEBUG=nopatch COMMAND ${run_on_barrow} ${library} ${program})
endfunction()

# Natively these reach 70 and 100 kernel threads.
set(real_options_memcached --most-threads 32)
set(real_options_python-http --most-threads 32)

# The script's own LIMIT comes before CTest's, so that it cleans up and shows its logs.
function(barrow_add_real_program name script)
  barrow_add_test(real/${name} SECONDS 150 LABELS real ENVIRONMENT GOMAXPROCS=2 LIMIT=120
    COMMAND ${run_on_barrow} --script ${real_options_${name}} ${library} ${script})
  barrow_add_test(real/${name}/native SECONDS 150 LABELS baseline ENVIRONMENT LIMIT=120 SHIM=
    COMMAND ${script})
  # Unlike the other tests, these keep the processors busy.
  set_tests_properties(real/${name} real/${name}/native PROPERTIES PROCESSORS 3)
endfunction()

function(barrow_add_product_test name script)
  barrow_add_test(product/${name} SECONDS 120 LABELS product
    ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} COMMAND bash ${script})
endfunction()

# Calls REGISTER(NAME SCRIPT) for each script of FOLDER.
function(barrow_add_scripts folder register)
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/*.sh)
  list(FILTER scripts EXCLUDE REGEX "/lib\\.sh$")
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    cmake_language(CALL ${register} ${name} ${script})
  endforeach()
endfunction()

# Each script of the current folder becomes the test SUITE/NAME.
function(barrow_add_suite suite seconds)
  barrow_add_scripts(${CMAKE_CURRENT_SOURCE_DIR} barrow_add_suite_test)
endfunction()

function(barrow_add_suite_test name script)
  barrow_add_test(${suite}/${name} SECONDS ${seconds} LABELS ${suite}
    ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} COMMAND bash ${script})
endfunction()

barrow_build_folder(cases cases)
barrow_build_folder(product/programs programs INCLUDE ${PROJECT_SOURCE_DIR}/include cases)
if(FUSE_FOUND)
  barrow_build_folder(workloads workloads INCLUDE cases)
  target_link_libraries(workloads_slowfs PRIVATE PkgConfig::FUSE)
else()
  barrow_build_folder(workloads workloads INCLUDE cases EXCEPT slowfs)
endif()

foreach(name IN LISTS cases_names)
  barrow_add_case(${name})
endforeach()
barrow_add_scripts(product barrow_add_product_test)
barrow_add_scripts(real barrow_add_real_program)
# Its real-time threads would starve other tests.
set_tests_properties(real/stress-ng real/stress-ng/native PROPERTIES RUN_SERIAL ON)

file(GLOB suites CONFIGURE_DEPENDS
  unit/CMakeLists.txt models/CMakeLists.txt fuzz/CMakeLists.txt command/CMakeLists.txt
  counting/CMakeLists.txt scenes/CMakeLists.txt
  patch/CMakeLists.txt structure/CMakeLists.txt install/CMakeLists.txt docs/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
