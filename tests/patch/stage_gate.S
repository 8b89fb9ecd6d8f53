/* A gate that makes each call for real. rcx holds the program's PC and r11 the place to go on. */
#include "runtime/arch/x86_64/assembly.h"

#include <sys/syscall.h>

#define RED_ZONE 128
#define STAGE_CALL 0x4242

.macro LEAVE_GATE
    pop %r11
    pop %rcx
    popf
    lea RED_ZONE(%rsp), %rsp
.endm

FUNCTION stage_gate
    lea -RED_ZONE(%rsp), %rsp
    pushf
    push %rcx
    push %r11
    cmp $STAGE_CALL, %eax
    je 2f
    cmp $SYS_rt_sigprocmask, %eax /* a trap with SIGSYS blocked would be fatal */
    je 3f
    cmp $SYS_clone3, %eax
    je 4f
    cmp $SYS_clone, %eax
    je 4f
    cmp $SYS_rt_sigreturn, %eax
    je 5f
    syscall
1:  LEAVE_GATE
    jmp *%r11
2:  lea 1(%rdi), %rax
    jmp 1b
3:  xor %eax, %eax
    jmp 1b
4:  LEAVE_GATE
    jmp clone_with_dispatch
5:  LEAVE_GATE
    syscall
END stage_gate

/* The child has another stack, and every clone of a test is made from the same place. */
FUNCTION clone_with_dispatch
    mov %r11, %gs:M_SCRATCH
    syscall
    test %rax, %rax
    jnz 1f
    lea -RED_ZONE(%rsp), %rsp
    .irp register, rdi, rsi, rdx, r10, r8
    push %\register
    .endr
    mov $SYS_prctl, %eax
    mov $59, %edi /* PR_SET_SYSCALL_USER_DISPATCH */
    mov $1, %esi
    lea __executable_start(%rip), %rdx
    lea etext(%rip), %r10
    sub %rdx, %r10
    xor %r8d, %r8d
    syscall
    .irp register, r8, r10, rdx, rsi, rdi
    pop %\register
    .endr
    lea RED_ZONE(%rsp), %rsp
1:  jmp *%gs:M_SCRATCH
END clone_with_dispatch

FUNCTION stage_restorer
    mov $SYS_rt_sigreturn, %eax
    syscall
END stage_restorer
