#include "runtime/arch/x86_64/assembly.h"

#include <asm/errno.h>
#include <sys/syscall.h>

/* A fault between these labels goes on at program_access_failed, so none of them uses the stack. */
    .text
LABEL program_access_begin

FUNCTION program_copy
    cmp $128, %rdx
    ja 4f
1:  cmp $8, %rdx
    jb 2f
    mov -8(%rsi,%rdx), %rax
    mov %rax, -8(%rdi,%rdx)
    sub $8, %rdx
    jmp 1b
2:  cmp $4, %edx
    jb 3f
    mov -4(%rsi,%rdx), %eax /* whole, since it may be a futex */
    mov %eax, -4(%rdi,%rdx)
    sub $4, %edx
3:  test %edx, %edx
    jz 5f
4:  mov %rdx, %rcx
    rep movsb
5:  xor %eax, %eax
    ret
END program_copy

FUNCTION program_read_word
    mov (%rdi), %rdx
    xor %eax, %eax
    ret
END program_read_word

FUNCTION program_write_word
    mov %rsi, (%rdi)
    xor %eax, %eax
    ret
END program_write_word

FUNCTION program_load
    mov (%rdi), %eax
    ret
END program_load

FUNCTION program_compare_exchange
    mov %esi, %eax
    lock cmpxchg %edx, (%rdi)
    ret
END program_compare_exchange

FUNCTION program_copy_string
    xor %eax, %eax
1:  cmp %rdx, %rax
    je 2f
    movzbl (%rsi,%rax), %ecx
    mov %cl, (%rdi,%rax)
    jrcxz 2f
    inc %rax
    jmp 1b
2:  ret
END program_copy_string

LABEL program_access_end

FUNCTION program_access_failed
    mov $-EFAULT, %rax
    ret
END program_access_failed

.macro LOAD_CALL
    mov %rdi, %rax
    mov (%rsi), %rdi
    mov 16(%rsi), %rdx
    mov 24(%rsi), %r10
    mov 32(%rsi), %r8
    mov 40(%rsi), %r9
    mov 8(%rsi), %rsi
.endm

/* A handler that finds the PC from interruptible_begin to interruptible_syscall sends it to
 * interruptible_stopped. `syscall` sets rcx, which tells a restart from a call not yet made. */
FUNCTION interruptible_call
    LOAD_CALL
    xor %ecx, %ecx
LABEL interruptible_begin
    cmpb $0, %gs:M_ATTENTION
    jne interruptible_stopped
LABEL interruptible_syscall
    syscall
    ret
LABEL interruptible_stopped
    mov $-513, %rax
    jrcxz 1f
    inc %rax
1:  ret
END interruptible_call

FUNCTION clone_and_run
    push %rbx
    .cfi_adjust_cfa_offset 8
    .cfi_offset rbx, -16
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset rbp, -24
    mov %rdx, %rbx
    mov %rcx, %rbp
    LOAD_CALL
    syscall
    test %rax, %rax
    jz child_begin
    pop %rbp
    .cfi_adjust_cfa_offset -8
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
END clone_and_run

FUNCTION child_begin
    .cfi_undefined rip
    mov %rbp, %rdi
    call *%rbx
    ud2
END child_begin

FUNCTION real_sigreturn
    .cfi_undefined rip
    mov %rdi, %rsp
    mov $SYS_rt_sigreturn, %eax
    syscall
END real_sigreturn
