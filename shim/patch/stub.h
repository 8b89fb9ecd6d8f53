/* A stub's code, whose shape patch.h shows, and how its addresses map to the program's. */
#pragma once
#include "shim/patch/plan.h"

enum { STUB_SIZE = 128 };

/* False if something that the window refers to is out of reach from `stub`. */
bool stub_assemble(const struct plan *plan, uintptr_t stub, uint8_t code[STUB_SIZE]);

/* The jump that goes over the start of the window. */
void stub_entry_jump(const struct plan *plan, uintptr_t stub, uint8_t jump[JUMP_SIZE]);

/* Where the stub goes on after the call. */
uintptr_t stub_resume(const struct plan *plan, uintptr_t stub);

uintptr_t stub_program_pc(const struct plan *plan, uintptr_t stub, uintptr_t pc);
