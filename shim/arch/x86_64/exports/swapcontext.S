/* glibc's swapcontext spends most of its time storing and loading the whole x87 environment, and
 * the rest on a system call for the signal mask. This one writes the same context, but loads the
 * environment only if it differs. It leaves a change of mask to glibc, as it does everything while
 * barrow is not awake. */
#include "runtime/arch/x86_64/assembly.h"
#include "shim/arch/x86_64/exports/context.h"

#define X87_EXCEPTIONS 0xff

.macro EACH_REGISTER action
    \action rbx, CONTEXT_RBX
    \action rbp, CONTEXT_RBP
    \action r12, CONTEXT_R12
    \action r13, CONTEXT_R13
    \action r14, CONTEXT_R14
    \action r15, CONTEXT_R15
    \action r8, CONTEXT_R8
    \action r9, CONTEXT_R9
    \action rcx, CONTEXT_RCX
    \action rdx, CONTEXT_RDX
    \action rdi, CONTEXT_RDI
    \action rsi, CONTEXT_RSI
.endm

.macro SAVE register, offset
    mov %\register, \offset(%rdi)
.endm

.macro LOAD register, offset
    mov \offset(%rsi), %\register
.endm

    .text
    .p2align 4
    .globl swapcontext
    .type swapcontext, @function
swapcontext:
    .cfi_startproc
    mov swapcontext_mask_offset(%rip), %r11
    test %r11, %r11
    jz .Lleave_to_glibc
    cmpq $0, %gs:M_SELF
    je .Lleave_to_glibc
    mov %gs:M_CURRENT, %rax /* this thread's G, wherever it runs by the next instruction */
    mov (%rax,%r11), %rax
    cmp CONTEXT_MASK(%rsi), %rax
    jne .Lleave_to_glibc

    mov %rax, CONTEXT_MASK(%rdi)
    EACH_REGISTER SAVE
    mov (%rsp), %rax
    mov %rax, CONTEXT_RIP(%rdi)
    lea 8(%rsp), %rax
    mov %rax, CONTEXT_RSP(%rdi)
    lea CONTEXT_FPREGS_MEMORY(%rdi), %rcx
    mov %rcx, CONTEXT_FPREGS(%rdi)
    fnstcw (%rcx)
    fnstsw %ax
    mov %ax, 4(%rcx)
    movl $-1, 8(%rcx) /* the x87 stack is empty at a call */
    movq $0, 12(%rcx)
    movl $0, 20(%rcx)
    stmxcsr CONTEXT_MXCSR(%rdi)

    mov CONTEXT_FPREGS(%rsi), %rdx
    xor 4(%rdx), %al
    movzwl (%rcx), %ecx
    xor (%rdx), %cx
    and $X87_EXCEPTIONS, %eax
    or %ecx, %eax
    jz 1f
    fldenv (%rdx)
1:  mov CONTEXT_MXCSR(%rdi), %eax
    cmp CONTEXT_MXCSR(%rsi), %eax
    je 2f
    ldmxcsr CONTEXT_MXCSR(%rsi)
2:  mov CONTEXT_RSP(%rsi), %rsp
    .cfi_remember_state
    .cfi_undefined rip
    mov CONTEXT_RIP(%rsi), %r11
    EACH_REGISTER LOAD
    xor %eax, %eax
    jmp *%r11

.Lleave_to_glibc:
    .cfi_restore_state
    mov swapcontext_of_glibc(%rip), %r11
    test %r11, %r11
    jnz 3f
    push %rdi
    .cfi_adjust_cfa_offset 8
    push %rsi
    .cfi_adjust_cfa_offset 8
    push %rax
    .cfi_adjust_cfa_offset 8
    call swapcontext_find
    mov %rax, %r11
    pop %rax
    .cfi_adjust_cfa_offset -8
    pop %rsi
    .cfi_adjust_cfa_offset -8
    pop %rdi
    .cfi_adjust_cfa_offset -8
3:  jmp *%r11
END swapcontext
