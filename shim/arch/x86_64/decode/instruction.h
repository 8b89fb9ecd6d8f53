/* What the planner needs to know of an instruction. Only this file's code knows Zydis. */
#pragma once
#include "runtime/base/base.h"

enum instruction_kind {
    INSTRUCTION_FIXED,   /* must run where it is */
    INSTRUCTION_MOVABLE, /* does the same anywhere, and follows none of the program's pointers */
    INSTRUCTION_NOP,
    INSTRUCTION_SYSCALL,
    INSTRUCTION_BRANCH, /* a direct jump, with or without a condition */
    INSTRUCTION_RETURN,
    INSTRUCTION_COMPUTED_JUMP,
    INSTRUCTION_BREAKPOINT,
};

struct instruction {
    enum instruction_kind kind;
    uint8_t size;
    /* The field that holds a distance from the instruction's end, if it has one. */
    uint8_t distance_at, distance_size;
    int32_t distance;
};

/* Loads the decoder. Returns NULL, or why it cannot. */
const char *instruction_start(void);

/* Makes no system call and takes no lock, but uses vector registers and the stack's canary. */
bool instruction_decode(const uint8_t *code, size_t size, struct instruction *instruction);
