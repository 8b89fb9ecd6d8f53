# libbarrow.so. It holds two kinds of code: what runs behind the gate, and ordinary code.

# Sets VARIABLE to the sources in those folders and below, for this processor.
function(barrow_sources variable)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM ARGN APPEND /*.[cS])
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(foreign ${sources})
  list(FILTER foreign INCLUDE REGEX "/arch/[^/]+/")
  list(FILTER foreign EXCLUDE REGEX "/arch/${BARROW_ARCH}/")
  list(REMOVE_ITEM sources ${foreign} "")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

set(shim_arch shim/arch/${BARROW_ARCH})
barrow_sources(gate_sources runtime interpose shim/code
               ${shim_arch}/gate ${shim_arch}/patch ${shim_arch}/unwind)
list(REMOVE_ITEM gate_sources ${PROJECT_SOURCE_DIR}/shim/code/loader.c)
barrow_sources(ordinary_sources shim)
list(REMOVE_ITEM ordinary_sources ${gate_sources})

add_library(barrow_gate OBJECT ${gate_sources})
target_link_libraries(barrow_gate PRIVATE barrow_options)
# These undo what a distribution's flags may add: the stack protector reads TLS, and fortified
# functions are libc's.
set(gate_flags -mgeneral-regs-only -fno-stack-protector -fcf-protection=none)
target_compile_options(barrow_gate PRIVATE ${gate_flags} -Wp,-U_FORTIFY_SOURCE)

add_library(barrow_library SHARED ${ordinary_sources} $<TARGET_OBJECTS:barrow_gate>)
# Before glibc 2.34 these are libraries of their own.
find_package(Threads REQUIRED)
target_link_libraries(barrow_library PRIVATE barrow_options Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(barrow_gate barrow_library PROPERTIES
  C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)

# A switch crosses many small files, and is faster as one piece. Ordinary code takes no part in
# that, since it uses vectors. clang would need a linker that may be missing.
target_compile_options(barrow_library PRIVATE -fno-lto)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  # `rep` instructions take as long to start as a loop takes to finish.
  set(speed_flags $<$<NOT:$<CONFIG:Debug>>:-O3> -flto -mmemcpy-strategy=unrolled_loop:512:noalign,libcall:-1:noalign
                  -mmemset-strategy=unrolled_loop:512:noalign,libcall:-1:noalign)
  target_compile_options(barrow_gate PRIVATE ${speed_flags} -ffat-lto-objects)
  target_link_options(barrow_library PRIVATE ${speed_flags} ${gate_flags} -flto-partition=one)
else()
  target_compile_options(barrow_gate PRIVATE -fno-lto)
endif()

# Libraries that are loaded only when they are needed. Sets VARIABLE to the soname.
function(barrow_load_later variable name)
  find_library(${variable}_PATH ${name} REQUIRED)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${${variable}_PATH}
    OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "SONAME +([^\n]+)" _ "${headers}")
  target_compile_definitions(barrow_options INTERFACE ${variable}="${CMAKE_MATCH_1}")
  set(${variable} ${CMAKE_MATCH_1} PARENT_SCOPE)
endfunction()

barrow_load_later(BARROW_ZYDIS_SONAME Zydis)
if(BARROW_ZYDIS_SONAME MATCHES "\\.so\\.[0-3](\\.|$)")
  message(FATAL_ERROR "barrow needs Zydis 4, but found ${BARROW_ZYDIS_SONAME}. tools/package brings its own.")
endif()
barrow_load_later(BARROW_FFI_SONAME ffi)

set(exports ${PROJECT_SOURCE_DIR}/shim/exports.map)
set(sections ${PROJECT_SOURCE_DIR}/shim/sections.ld)
# Every process that inherits LD_PRELOAD pays for each segment, so code and constants share one.
target_link_options(barrow_library PRIVATE
  LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete LINKER:-z,noseparate-code
  LINKER:--version-script=${exports} LINKER:--script=${sections})
set_target_properties(barrow_library PROPERTIES
  OUTPUT_NAME barrow LINK_DEPENDS "${exports};${sections}")
