cmake_minimum_required(VERSION 3.22)
project(barrow VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "Go's scheduler for unmodified pthread and coroutine programs")

include(cmake/Platform.cmake)
include(GNUInstallDirs)

option(BUILD_TESTING "Build the tests" ON)
option(BARROW_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${BARROW_WERROR}>:-Werror>)
# valgrind 3.19 gives up on a process that has loaded clang's DWARF 5.
if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
  add_compile_options($<$<COMPILE_LANGUAGE:C,ASM>:-fdebug-default-version=4>)
endif()

# What the product's own code is compiled with.
add_library(barrow_options INTERFACE)
target_include_directories(barrow_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(barrow_options INTERFACE _GNU_SOURCE BARROW_VERSION="${PROJECT_VERSION}")
target_compile_options(barrow_options INTERFACE
  $<$<COMPILE_LANGUAGE:C>:-Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla>)

include(cmake/Library.cmake)
add_subdirectory(tools/barrow)
include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
