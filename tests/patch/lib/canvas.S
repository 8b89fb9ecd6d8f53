/* Blank functions, each with an entry in .eh_frame; see canvas.h. */
#include "tests/patch/canvas.h"

    .text
    .globl canvas_slots
    .p2align 12
    .skip 128, 0xcc /* so that some slots cross a page */
canvas_slots:
    .rept CANVAS_SLOTS
    .cfi_startproc
    .skip CANVAS_SLOT_SIZE, 0xc3
    .cfi_endproc
    .endr

    .data
    .globl canvas_word
canvas_word:
    .quad 0

    .section .note.GNU-stack, "", @progbits
