#pragma once
#include "interpose/task/task.h"

/* The tid of the thread whose CPU time the clock counts, or 0 if it is another kind of clock. */
static inline int clock_thread(const struct thread *t, clockid_t clock) {
    enum { PER_THREAD = 4 };
    if (clock == CLOCK_THREAD_CPUTIME_ID) return tid_of(t);
    if (clock >= 0 || !(clock & PER_THREAD)) return 0;
    int tid = ~(clock >> 3);
    return tid ? tid : tid_of(t);
}
