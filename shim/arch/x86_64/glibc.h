#pragma once
#include <elf.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#define CONTEXT_SPARE __reserved1

/* What glibc registers its restartable sequence with. */
enum { RSEQ_SIGNATURE = 0x53053053 };

static inline uintptr_t context_stack_pointer(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_RSP];
}

/* glibc hides the stack pointer of a jmp_buf with a rotation and a secret in the thread's block. */
static inline uintptr_t jump_stack_pointer(const struct __jmp_buf_tag *place) {
    enum { SAVED_RSP = 6, ROTATION = 17 };
    uintptr_t secret, hidden = place->__jmpbuf[SAVED_RSP];
    __asm__ volatile("mov %%fs:0x30, %0" : "=r"(secret));
    return (hidden >> ROTATION | hidden << (64 - ROTATION)) ^ secret;
}

static inline void **context_return_slot(const ucontext_t *context) {
    return (void **)context_stack_pointer(context);
}

static inline bool relocation_holds_address(uint64_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

static inline bool relocation_is_relative(uint64_t type) { return type == R_X86_64_RELATIVE; }
