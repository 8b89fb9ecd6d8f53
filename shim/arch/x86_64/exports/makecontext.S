#include "runtime/arch/x86_64/assembly.h"

/* Wakes barrow. Any number of arguments may be on the stack, so it jumps to glibc's function. */
    .text
    .globl makecontext
    .type makecontext, @function
makecontext:
    .cfi_startproc
.irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .cfi_adjust_cfa_offset 8
.endr
    call makecontext_prepare
    mov %rax, %r11
.irp register, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
.endr
    jmp *%r11
END makecontext
