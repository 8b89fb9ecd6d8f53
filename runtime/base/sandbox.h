/* Which of barrow's own system calls the process's seccomp filters allow. A filter's author knows
 * the program's calls and not barrow's, and a filter may kill for any other.
 *
 * sys() does not make a call that is known to be refused, and gives ENOSYS. That is known of the
 * calls in shim/load/own_calls.def, under a filter from before barrow woke; and of any call that a
 * later filter refuses by its number, on every thread. */
#pragma once
#include "runtime/arch/arch.h"

#include <stdatomic.h>

enum sandbox_verdict {
    SANDBOX_ALLOWS,
    SANDBOX_MAY_REFUSE, /* on some threads, or with some arguments */
    SANDBOX_REFUSES,
};

enum { SANDBOX_CALLS = 512 };

/* By call number. A verdict only gets worse, and a fork child inherits them with the filters. */
extern _Atomic uint8_t sandbox_verdicts[SANDBOX_CALLS];

static inline enum sandbox_verdict sandbox_verdict(long number) {
    if ((unsigned long)number >= SANDBOX_CALLS) return SANDBOX_ALLOWS;
    return atomic_load_explicit(&sandbox_verdicts[number], memory_order_relaxed);
}

/* May barrow make this call, on any M? Ask before a call that barrow merely prefers. */
static inline bool sandbox_allows(long number) { return sandbox_verdict(number) == SANDBOX_ALLOWS; }

static inline bool sandbox_refuses(long number) {
    return sandbox_verdict(number) == SANDBOX_REFUSES;
}

void sandbox_note(long number, enum sandbox_verdict verdict);
