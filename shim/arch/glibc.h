/* What the loader and glibc keep in a form that depends on the processor. */
#pragma once
#include <elf.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

static inline uintptr_t context_stack_pointer(const ucontext_t *context);
static inline uintptr_t jump_stack_pointer(const struct __jmp_buf_tag *place);

/* Where a context that makecontext has just filled keeps the address that its function returns to.
 */
static inline void **context_return_slot(const ucontext_t *context);

/* Words of a context that glibc neither reads nor writes. */
#define CONTEXT_SPARE_SIZE sizeof(((mcontext_t *)0)->CONTEXT_SPARE)

/* Whether a relocation of that type puts a symbol's address in a word. */
static inline bool relocation_holds_address(uint64_t type);

/* Whether it only adds the object's base. */
static inline bool relocation_is_relative(uint64_t type);

#if defined(__x86_64__)
#include "shim/arch/x86_64/glibc.h"
#endif
