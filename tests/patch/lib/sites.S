/* One function for each shape of code. Entered with STAGE_CALL in rax, each returns rdi + 1. */
#define STAGE_CALL 0x4242

.macro SITE name
    .globl \name
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro DONE
    ret
    .cfi_endproc
.endm

    .text
SITE long_instruction_before
    mov $STAGE_CALL, %eax
    xor %edx, %edx
    syscall
    DONE

SITE comparison_after
    syscall
    cmp $-4096, %rax
    DONE

SITE short_branch_after
    syscall
    test %eax, %eax
    jnz 1f
    ud2
1:  DONE

SITE branch_to_the_syscall
    jmp 1f
    mov $0, %eax
1:  syscall
    cmp $-4096, %rax
    DONE

SITE jump_over_lock_prefix
    jmp 1f
    lock
1:  incl -8(%rsp)
    mov $STAGE_CALL, %eax
    syscall
    DONE

SITE padding_in_between
    mov $STAGE_CALL, %edx
    xor %esi, %esi
    .p2align 3
1:  mov %edx, %eax
    syscall
    ret
    jmp 1b
    .cfi_endproc

SITE probe_in_between
    mov $STAGE_CALL, %eax
    nop
    syscall
    DONE

SITE no_room
    syscall
    DONE

SITE branch_behind_the_syscall
    test %rax, %rax
    jz 1f
    syscall
1:  cmp $-4096, %rax
    DONE

SITE computed_jump
    syscall
    cmp $-4096, %rax
    pop %rdx
    jmp *%rdx
    .cfi_endproc

SITE cold_part_comes_back
    test %rax, %rax
    jz 2f
    syscall
1:  cmp $-4096, %rax
    DONE
    .cfi_startproc
2:  jmp 1b
    .cfi_endproc

SITE pointer_in_between
    mov $STAGE_CALL, %eax
    mov %rsp, %rdx
    mov (%rdx), %rdx
    syscall
    DONE

SITE data_among_the_code
    jmp 1f
    .byte 0x48, 0xb8 /* would swallow the next eight bytes */
1:  mov $STAGE_CALL, %eax
    syscall
    nop
    DONE

SITE debugger_breakpoint
    mov $STAGE_CALL, %eax
    syscall
    ret
    int3
    DONE

    .globl no_unwind_entry
no_unwind_entry:
    mov $STAGE_CALL, %eax
    syscall
    ret

    .section .note.GNU-stack, "", @progbits
