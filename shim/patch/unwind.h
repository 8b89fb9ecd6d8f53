/* Goes from a frame to its caller's, by the rules that compilers write for ordinary functions. It
 * gives up at a DWARF expression, and so at a signal's frame. */
#pragma once
#include "shim/patch/eh_frame.h"

/* Registers are numbered as in DWARF. */
enum { UNWIND_RSP = 7, UNWIND_PC = 16, UNWIND_REGISTERS };

/* Replaces the registers, as they are at `address`, by the caller's. */
bool unwind_step(const struct frame_entry *entry, uintptr_t address,
                 uint64_t registers[UNWIND_REGISTERS]);

/* Whether the stack holds only a return address at the entry's start, as it does after a call. */
bool unwind_starts_function(const struct frame_entry *entry);
