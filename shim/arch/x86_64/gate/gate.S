#include "runtime/arch/x86_64/assembly.h"

#include <sys/syscall.h>

#define UNUSUAL_FLAGS 0x40500 /* alignment check, direction and trap */

.macro EACH_REGISTER action
    \action rdi, G_RDI
    \action rsi, G_RSI
    \action rdx, G_RDX
    \action r10, G_R10
    \action r8, G_R8
    \action r9, G_R9
    \action rax, G_RAX
    \action rbx, G_RBX
    \action rbp, G_RBP
    \action r12, G_R12
    \action r13, G_R13
    \action r14, G_R14
    \action r15, G_R15
    \action rcx, G_RCX
    \action r11, G_R11
.endm

.macro SAVE register, offset
    mov %\register, \offset(%rsp)
.endm

.macro LOAD register, offset
    mov \offset(%rsp), %\register
.endm

/* The stack pointer serves to address the G; handlers run on a stack of their own. This leaves the
 * G in rdi, and its flags in rax. */
.macro SAVE_G
    mov %rsp, %rcx
    mov %gs:M_CURRENT, %rsp
    mov %rcx, G_RSP(%rsp)
    mov %gs:M_SCRATCH, %rcx
    mov %gs:M_SCRATCH_2, %r11
    EACH_REGISTER SAVE
    mov %rsp, %rdi
    mov %rcx, G_RIP(%rdi)
    mov %gs:M_STACK_TOP, %rsp
    pushfq
    pop %rax
    mov %rax, G_RFLAGS(%rdi)
.endm

/* rcx is the program's PC, and r11 where it goes on. No instruction changes a flag until they are
 * saved. A plain call is made at once, with the program's own registers: after a real call every
 * return is mispredicted, and this way has none. */
FUNCTION gate_enter
    .cfi_undefined rip
    movb $0, %gs:M_IN_PROGRAM
    mov %rcx, %gs:M_SCRATCH
    mov %r11, %gs:M_SCRATCH_2
    movzwl %ax, %ecx
    lea plain_calls(%rip), %r11
    movzbl (%r11,%rcx), %ecx
    jrcxz .Lsave
    syscall
/* A handler that interrupts this part sends the M to gate_plain_attend. */
LABEL gate_plain_begin
    movzbl %gs:M_ATTENTION, %ecx
    jrcxz 1f
    jmp gate_plain_attend
1:  mov %gs:M_SCRATCH, %rcx
    mov %gs:M_SCRATCH_2, %r11
    movb $1, %gs:M_IN_PROGRAM
    jmp *%r11
LABEL gate_plain_end

.Lsave:
    SAVE_G
    test $UNUSUAL_FLAGS, %eax
    jnz .Lclear_flags
.Lcall:
    call interpose_call
.Lleave:
    mov %rax, %rdi

LABEL gate_leave
    mov %rdi, %rsp
    testl $UNUSUAL_FLAGS, G_RFLAGS(%rsp)
    jnz .Lmake_exact

/* The G's record is whole and nothing here changes it, so a handler that interrupts this part can
 * simply send the M to gate_attend. */
LABEL gate_leaving_begin
    movb $1, %gs:M_IN_PROGRAM
    cmpb $0, %gs:M_ATTENTION
    jne gate_attend
    cmpb $0, G_EXACT(%rsp)
    jne .Lexact
    movzbl G_RFLAGS+1(%rsp), %eax /* popfq is slow: an addition sets OF, and sahf the rest */
    and $8, %al
    add $0x78, %al
    mov G_RFLAGS(%rsp), %ah
    sahf
    EACH_REGISTER LOAD
    mov G_RSP(%rsp), %rsp
    jmp *%r11
.Lexact:
    EACH_REGISTER LOAD
    lea G_RIP(%rsp), %rsp
    iretq

LABEL gate_attend
    movb $0, %gs:M_IN_PROGRAM
LABEL gate_leaving_end
    mov %gs:M_STACK_TOP, %rsp
    mov %gs:M_SELF, %rdi
    call schedule_run
    jmp .Lleave

LABEL gate_plain_attend
    SAVE_G
    push $0
    popfq
    movb $0, G_EXACT(%rdi)
    movb $ALL_VECTORS, G_VECTOR_EXTENT(%rdi)
    jmp gate_attend

.Lclear_flags:
    push $0
    popfq
    jmp .Lcall

.Lmake_exact:
    cmpb $0, G_EXACT(%rsp)
    jne gate_leaving_begin
    mov G_R11(%rsp), %rax
    mov %rax, G_RIP(%rsp)
    movb $1, G_EXACT(%rsp)
    jmp gate_leaving_begin
END gate_enter

FUNCTION gate_bypass
    lea -2(%r11), %r11
    jmp *%r11
END gate_bypass

/* Laid out like a patched site: two bytes before the PC the call starts again, and two before the
 * place to go on there is a real call. */
FUNCTION gate_request
1:  mov $0x3ba22000, %eax /* SYS_barrow_request */
    lea 2f(%rip), %rcx
    lea 3f(%rip), %r11
    jmp *%gs:M_ENTRY
    jmp 1b
2:  ret
    syscall
3:  ret
END gate_request

FUNCTION gate_restore
    .cfi_undefined rip
    mov $SYS_rt_sigreturn, %eax
    syscall
END gate_restore

/* Tells an unwinder that a register is at that index of the context's gregs. */
#define GREG(index) 0x77, ((40 + 8 * (index)) & 0x7f) | 0x80, (40 + 8 * (index)) >> 7

.macro SAVED_IN_CONTEXT register, index
    .cfi_escape 0x10, \register, 3, GREG(\index)
.endm

/* The program's handlers return here instead of to glibc's code, which cannot be patched and would
 * trap. It is laid out like gate_request. An unwinder looks one byte before a return address. */
FUNCTION gate_before_handler_return
    .cfi_signal_frame
    .cfi_escape 0x0f, 4, GREG(15), 0x06
    .irp pair, "8,0", "9,1", "10,2", "11,3", "12,4", "13,5", "14,6", "15,7", "5,8", "4,9", "6,10", \
        "3,11", "1,12", "0,13", "2,14", "7,15", "16,16"
    SAVED_IN_CONTEXT \pair
    .endr
    nop
LABEL gate_handler_return
1:  mov $SYS_rt_sigreturn, %eax
    lea 2f(%rip), %rcx
    lea 3f(%rip), %r11
    jmp *%gs:M_ENTRY
    jmp 1b
2:  ud2
    syscall
3:  ud2
END gate_before_handler_return

/* Repeats an `int $0x80`, from the registers of a signal's context. */
FUNCTION gate_legacy_call
    push %rbx
    .cfi_adjust_cfa_offset 8
    .cfi_offset rbx, -16
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset rbp, -24
    mov 9*8(%rdi), %rsi
    mov 10*8(%rdi), %rbp
    mov 11*8(%rdi), %rbx
    mov 12*8(%rdi), %rdx
    mov 13*8(%rdi), %rax
    mov 14*8(%rdi), %rcx
    mov 8*8(%rdi), %rdi
    int $0x80
    pop %rbp
    .cfi_adjust_cfa_offset -8
    pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
END gate_legacy_call
