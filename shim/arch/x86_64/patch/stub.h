/* A stub's code, and how its addresses map to the program's.
 *
 * A patched site jumps to a stub, which replays what the jump displaced and ends like this:
 *
 *         movabs $pc, %rcx         the address after the program's own `syscall`
 *         lea resume(%rip), %r11
 *         jmp *%gs:0               the gate; or, where barrow is not running, a jump to r11 - 2
 *         syscall
 *     resume:                      goes on with the program
 *
 * It changes no flag and no other register, and touches no stack. To run the call again, the gate
 * goes to pc - 2. */
#pragma once
#include "shim/arch/x86_64/patch/plan.h"

enum { STUB_SIZE = 128 };

/* False if something that the window refers to is out of reach from `stub`. */
bool stub_assemble(const struct plan *plan, uintptr_t stub, uint8_t code[STUB_SIZE]);

/* The jump that goes over the start of the window. */
void stub_entry_jump(const struct plan *plan, uintptr_t stub, uint8_t jump[JUMP_SIZE]);

/* Where the stub goes on after the call. */
uintptr_t stub_resume(const struct plan *plan, uintptr_t stub);

uintptr_t stub_program_pc(const struct plan *plan, uintptr_t stub, uintptr_t pc);

/* Where the stub enters the gate. */
uintptr_t stub_call(const struct plan *plan, uintptr_t stub);
