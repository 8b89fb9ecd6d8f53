/* The gate between the program and barrow. A system call arrives from a patched site, or else by a
 * dispatch trap, which patches the site for next time. Signals arrive through gate_catch.
 *
 * Nothing is ever put on the program's stack: it may be a coroutine's, with no room to spare. */
#pragma once
#include "interpose/interpose.h"

/* gate.S */
void gate_enter(void), gate_bypass(void), gate_attend(void), gate_restore(void);
void gate_leave(struct g *g);
long gate_request(int request, long number, void *pointer);
long gate_legacy_call(const greg_t *registers);
extern const char gate_leaving_begin[], gate_leaving_end[];

/* catch.c */
void gate_catch(int signal, siginfo_t *info, void *context);

/* dispatch.c. From then on, the kernel thread's system calls trap unless barrow makes them. */
bool gate_dispatch_start(void);
void gate_dispatch_stop(void);

/* Sends the kernel thread's patched sites straight to the kernel. */
void gate_close(void);

/* Whether the program has a use of its own for the GS register. */
bool gate_register_is_taken(void);
