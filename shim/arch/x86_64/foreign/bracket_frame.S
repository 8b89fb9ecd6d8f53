/* void bracket_frame(void *argument, void (*body)(void *)): see bracket.c. */
#define PC_RELATIVE_32_BITS 0x1b

    .text
    .globl bracket_frame
    .hidden bracket_frame, bracket_personality
    .type bracket_frame, @function
bracket_frame:
    .cfi_startproc
    .cfi_personality PC_RELATIVE_32_BITS, bracket_personality
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call *%rsi
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size bracket_frame, . - bracket_frame

    .section .note.GNU-stack, "", @progbits
