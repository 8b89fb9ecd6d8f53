/* Stands in for the loader's empty function. The compiler of its callers may have seen that it was
 * empty, so this keeps their registers, and does not count on an aligned stack. */
    .text
    .globl loader_watch_entry
    .hidden loader_watch_entry, loader_watch_callback
    .type loader_watch_entry, @function
loader_watch_entry:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    and $-16, %rsp
    call *loader_watch_callback(%rip)
    lea -9*8(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    pop %rbp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size loader_watch_entry, . - loader_watch_entry

    .section .note.GNU-stack, "", @progbits
