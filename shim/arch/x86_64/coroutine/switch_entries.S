/* A saved context may be resumed many times, long after a wrapper's frame has been overwritten. So
 * these do their work first and then jump to glibc, which saves the program's own frame. */
#include "runtime/arch/x86_64/assembly.h"

FUNCTION yield_swap_entry
    lea 8(%rsp), %rdx
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    call yield_before_swap
    mov (%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    test %al, %al
    jz 1f
    jmp *yield_real_swapcontext(%rip)
1:  xor %eax, %eax
    ret
END yield_swap_entry

FUNCTION yield_get_entry
    lea 8(%rsp), %rsi
    push %rdi
    .cfi_adjust_cfa_offset 8
    call yield_before_get
    pop %rdi
    .cfi_adjust_cfa_offset -8
    jmp *yield_real_getcontext(%rip)
END yield_get_entry

/* A coroutine's function returns here, on its way to glibc's __start_context. rbx points at its
 * uc_link. It starts as glibc's does, which is how the barrow command knows a coroutine's stack.
 * An unwinder looks one byte before a return address, hence the nop. */
FUNCTION yield_coroutine_base
    .cfi_undefined rip
    nop
LABEL yield_end_entry
    mov %rbx, %rsp
    mov (%rsp), %rdi
    and $-16, %rsp
    mov %rsp, %rsi
    call yield_coroutine_ended
    jmp *yield_real_start_context(%rip)
END yield_coroutine_base
