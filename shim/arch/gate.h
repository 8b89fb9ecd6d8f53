/* The gate between the program and barrow. A system call arrives from a patched site, or else by a
 * dispatch trap, which patches the site for next time. Signals arrive through gate_catch.
 *
 * Nothing is ever put on the program's stack: it may be a coroutine's, with no room to spare. */
#pragma once
#include "interpose/interpose.h"

/* Where a patched site jumps: into barrow, or else straight to the kernel. */
void gate_enter(void), gate_bypass(void);

/* Loads the G's registers, and so does not return. */
void gate_leave(struct g *g);

/* What gate_catch returns to. */
void gate_restore(void);

/* What the program's handlers return to. */
void gate_handler_return(void);

/* Enters barrow as a system call would. */
long gate_request(int request, long number, void *pointer);

/* The one signal handler that the kernel knows. */
void gate_catch(int signal, siginfo_t *info, void *context);

/* From then on, the kernel thread's system calls trap unless barrow makes them. */
bool gate_dispatch_start(void);
void gate_dispatch_stop(void);

/* Sends the kernel thread's patched sites straight to the kernel. */
void gate_close(void);

/* Whether the program has a use of its own for the register that points at the M. */
bool gate_register_is_taken(void);

/* Why the gate cannot work in this process, or NULL. It may call libc. */
const char *gate_find_obstacle(void);
