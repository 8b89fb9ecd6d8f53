/* The patcher: makes a system call that has trapped enter the gate directly from then on. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Opens a library, unless it has already. Returns NULL, or why that cannot be done. */
const char *patch_load_decoder(void);

/* At wake-up, while there is one thread; again in a fork child, which inherits the patches. It may
 * call libc. Returns NULL, or why code cannot be patched here. */
const char *patch_start(void);

/* In the SIGSYS handler, with the G's thread pointer. The `syscall` that ends at `pc` has trapped.
 * Returns where the program is to go on after the call, which is `pc` unless the patch displaces
 * that. */
uintptr_t patch_site(uintptr_t pc);

/* Behind the gate, with code_guard's lock: the program has mapped code there. */
void patch_expect_code(uintptr_t address);

/* The rest run behind the gate. They take no lock. */

/* From now on patch_site makes no system call and no new patch. For when the program installs a
 * seccomp filter, which might kill it for the patcher's mprotect or membarrier. */
void patch_stop(void);

/* Whether the breakpoint at that address is, or just was, part of a patch being made. The
 * instruction is then simply run again. */
bool patch_owns_breakpoint(uintptr_t address);

/* From an address in a stub to the one that the program knows; and from one that a patch has
 * displaced to its place in the stub. Others come back unchanged. */
uintptr_t patch_program_pc(uintptr_t pc);
uintptr_t patch_resume_pc(uintptr_t pc);
