/* Goes from a frame to its caller's, by the rules that compilers write for ordinary functions. It
 * gives up at a DWARF expression, and so at a signal's frame. */
#pragma once
#include "shim/code/eh_frame.h"

/* Registers are numbered as in DWARF. */
enum { UNWIND_RBP = 6, UNWIND_RSP = 7, UNWIND_PC = 16, UNWIND_REGISTERS };

/* Replaces the registers, as they are at `address`, by the caller's. */
bool unwind_step(const struct frame_entry *entry, uintptr_t address,
                 uint64_t registers[UNWIND_REGISTERS]);

/* Enough to step out of nearly any frame at a call, and small enough to keep. */
struct frame_shape {
    uint64_t size : 16;    /* words up to the caller's stack pointer; 0 if it has no such shape */
    uint64_t from_rbp : 1; /* counted from rbp, not from the stack pointer */
    uint64_t rbp_slot : 7; /* words from there down to the caller's rbp; 0 if rbp is unchanged */
};
enum { FRAME_SHAPE_BITS = 16 + 1 + 7 };
struct frame_shape unwind_shape(const struct frame_entry *entry, uintptr_t address);

/* Whether the stack holds only a return address at the entry's start, as it does after a call. */
bool unwind_starts_function(const struct frame_entry *entry);
