/* Offsets and macros for the assembly files. cpu.h checks the offsets. */
#pragma once

#define M_ENTRY 0
#define M_SELF 8
#define M_CURRENT 16
#define M_STACK_TOP 24
#define M_SCRATCH 32
#define M_SCRATCH_2 40
#define M_ATTENTION 48
#define M_IN_PROGRAM 49

#define G_RDI 0
#define G_RSI 8
#define G_RDX 16
#define G_R10 24
#define G_R8 32
#define G_R9 40
#define G_RAX 48
#define G_RBX 56
#define G_RBP 64
#define G_R12 72
#define G_R13 80
#define G_R14 88
#define G_R15 96
#define G_RCX 104
#define G_R11 112
#define G_RIP 120
#define G_RFLAGS 136
#define G_RSP 144
#define G_EXACT 320
#define G_VECTOR_EXTENT 321
#define ALL_VECTORS 3

#ifdef __ASSEMBLER__
/* clang-format off */
.macro LABEL name
    .globl \name
    .hidden \name
\name:
.endm

.macro FUNCTION name
    .text
    .p2align 4
    .type \name, @function
    LABEL \name
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

.section .note.GNU-stack, "", @progbits
/* clang-format on */
#endif
