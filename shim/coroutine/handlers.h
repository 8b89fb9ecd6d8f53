/* The program's signal handlers run through a wrapper, for two reasons. A handler must not yield,
 * since it may have interrupted malloc. And a signal should end a wait, as it would on Linux. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* In rising strength. */
enum interruption { INTERRUPTION_NONE, INTERRUPTION_RESTARTING, INTERRUPTION_FINAL };

/* Written by handlers, so volatile. */
struct handling {
    volatile uintptr_t frame;                /* of the outermost running handler, or 0 */
    volatile enum interruption interruption; /* not yet given to a waiter */
    volatile bool preempts; /* a handler has switched contexts: `frame` stays set */
};

/* Wraps the handlers that were installed before sigaction was redirected. */
void yield_adopt_handlers(void);

/* A handler switches contexts. It may come back at any time, to the middle of a change to the host,
 * so this thread's coroutines block from now on. */
static inline void handling_switched_away(struct handling *handling) { handling->preempts = true; }

/* A handler calls longjmp. Returns whether that ends it. */
bool handling_jumps_out(struct handling *handling, uintptr_t stack_pointer);
