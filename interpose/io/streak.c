#include "interpose/io/streak.h"

#include <limits.h>

/* A streak is this many calls in a row, with no longer pause between them. One that stops for good
 * holds its M, so there may be only a few such. */
enum { LEAST_CALLS = 64, MOST_BLOCKED = 4, AMPLE_THREADS = 16 };
#define LONGEST_PAUSE (5 * MILLISECOND)

/* Gs race on a descriptor's streak, and then have none. */
bool streak_goes_on(const struct thread *t, struct descriptor *d) {
    if (descriptor_is_private(d) || t->call.tries_only) return false;
    struct streak *streak = &d->streak;
    const struct m *m = m_self();
    uint32_t switches = (uint32_t)m->counters[BARROW_COUNT_SWITCHES];
    nanos now = PEEK(clock_coarse);
    /* One switch is the G's own return from a wait, after which it may also be on another M. */
    bool is_alone = streak->m_tid != m->tid || switches - streak->switches <= 1;
    bool goes_on = streak->tid == tid_of(t) && is_alone && now - streak->at <= LONGEST_PAUSE;
    uint32_t calls = goes_on ? MIN(streak->calls + 1, LEAST_CALLS) : 0;
    *streak = (struct streak){now, tid_of(t), m->tid, switches, calls, 0};
    return calls == LEAST_CALLS && PEEK(bounds.all[BARROW_BOUND_PEERS].blocked) < MOST_BLOCKED &&
           ms_limit() >= AMPLE_THREADS && !PEEK(ms.granted) && !PEEK(bounds.queued);
}

/* Its sleeps are short and nobody wants the P, so they are forgotten, and it never hands off. */
INLINE long streak_call(struct thread *t, struct descriptor *d) {
    struct admission admission = surely_waits();
    admission.sleepiness = &d->streak.sleepiness;
    admission.may_restart = number_of(t) == SYS_read || number_of(t) == SYS_readv ||
                            (number_of(t) == SYS_write && arguments_of(t)[2] <= PIPE_BUF);
    return call_blocking(t, admission, number_of(t), arguments_of(t));
}
