# Stops with a plain reason where barrow cannot work.
include(CheckCSourceCompiles)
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

check_c_source_compiles([[
#include <gnu/libc-version.h>
#if !__GLIBC_PREREQ(2, 28)
#error
#endif
int main(void) { return 0; }]] BARROW_HAS_GLIBC)
if(NOT BARROW_HAS_GLIBC)
  message(FATAL_ERROR "barrow needs glibc 2.28 or later, but this compiler uses an older one or "
                      "another C library.")
endif()

# The folder under each arch/ that is built.
set(BARROW_ARCH x86_64)

check_symbol_exists(PR_SET_SYSCALL_USER_DISPATCH linux/prctl.h BARROW_HAS_DISPATCH)
if(NOT BARROW_HAS_DISPATCH)
  message(FATAL_ERROR "barrow needs the headers of Linux 5.11 or later. tools/package brings its own.")
endif()
