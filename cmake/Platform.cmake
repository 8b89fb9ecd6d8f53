# Stops with a plain reason where barrow cannot work.
include(CheckSymbolExists)

set(x86_64 "^(x86_64|AMD64|amd64)$")
check_symbol_exists(__x86_64__ "" BARROW_HAS_X86_64)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "${x86_64}"
   OR NOT BARROW_HAS_X86_64 OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(processor ${CMAKE_SYSTEM_PROCESSOR})
  if(NOT BARROW_HAS_X86_64 AND processor MATCHES "${x86_64}")
    set(processor "another processor") # the flags chose it, and CMake does not know
  endif()
  message(FATAL_ERROR "barrow needs 64-bit Linux on x86-64, but this compiler builds for "
                      "${CMAKE_SYSTEM_NAME} on ${processor}, "
                      "with ${CMAKE_SIZEOF_VOID_P}-byte pointers.")
endif()

set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
check_symbol_exists(_dl_find_object "dlfcn.h" BARROW_HAS_GLIBC)
unset(CMAKE_REQUIRED_DEFINITIONS)
if(NOT BARROW_HAS_GLIBC)
  message(FATAL_ERROR "barrow needs glibc 2.35 or later, but this compiler uses an older one or "
                      "another C library.")
endif()

# The folder under each arch/ that is built.
set(BARROW_ARCH x86_64)
