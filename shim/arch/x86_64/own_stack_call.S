#include "runtime/arch/x86_64/assembly.h"

FUNCTION own_stack_call
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa rsp, 8
    ret
END own_stack_call
