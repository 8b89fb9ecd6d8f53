#include "runtime/arch/x86_64/assembly.h"

/* Applies OPERATION to each register of struct cpu, at rbx. */
.macro EACH_REGISTER operation
    .set offset, 0
    .irp register, rax, rdx, rsi, rdi, r8, r9, r10
    \operation \register
    .set offset, offset + 8
    .endr
.endm

.macro LOAD register
    mov offset(%rbx), %\register
.endm

.macro STORE register
    mov %\register, offset(%rbx)
.endm

FUNCTION cpu_run
    push %rbx
    pushf
    mov %rdi, %rbx
    mov %rsi, %rcx
    EACH_REGISTER LOAD
    push offset(%rbx)
    popf
    call *%rcx
    pushf
    EACH_REGISTER STORE
    pop offset(%rbx)
    popf
    pop %rbx
    ret
END cpu_run
