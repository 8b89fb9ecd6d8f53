/* A thread's record of the coroutines that wait on it.
 *
 * Nothing says when a program abandons a coroutine, or moves it to another thread. So a record is
 * only a cache, which says "not ready yet": the call's own state is on the coroutine's stack, and
 * no pointer into the program's memory is ever followed. A record whose coroutine has not been
 * resumed for a while is dropped. If it is resumed after all, it tries its call and waits anew. */
#pragma once
#include "barrow_layout.h"
#include "interpose/task/tried_call.h"
#include "runtime/base/base.h"
#include "shim/coroutine/cells.h"
#include "shim/coroutine/handlers.h"
#include "shim/coroutine/tag.h"

enum waking {
    WAKING_NOT_YET,
    WAKING_TO_RETRY, /* an event or its time has come, or its record is gone */
    WAKING_BY_SIGNAL,
    WAKING_BY_RESTARTING_SIGNAL,
};

struct waiter {
    struct barrow_coroutine shown; /* shown.next links the records */
    uint32_t serial;               /* 0 once dropped */
    uint32_t round;                /* in which it was last resumed */
    uint8_t waking;                /* enum waking */
    bool resumed_lately;
    int64_t deadline;
    uint64_t unblocks; /* signals that it accepts and its resumer blocks */
    struct watched_count watched[WATCHED_COUNTS];
    struct waiter *previous;
};

struct waiters {
    uint64_t identity; /* unique in the process */
    struct waiter *first, *last;
    unsigned count, unblocking;
    unsigned count_after_sweep, growth_between_sweeps;
    uint32_t last_serial;
    bool woke;              /* some waiter has been woken; rounds.c clears it */
    int64_t first_deadline; /* or earlier */
    int64_t swept_at;
    struct cells cells;
    const _Atomic uint32_t *bell; /* NULL until a waiter has watched a descriptor */
};

void waiters_init(struct waiters *waiters);
void waiters_destroy(struct waiters *waiters);

/* NULL if there is no memory. */
struct waiter *waiters_add(struct waiters *waiters, const struct awaited *awaited,
                           uint64_t unblocks);

struct ticket waiters_ticket(const struct waiters *waiters, struct waiter *waiter);

static inline struct waiter *waiters_find(const struct waiters *waiters,
                                          const struct ticket *ticket) {
    bool valid = ticket->issuer == waiters->identity && ticket->waiter->serial == ticket->serial;
    return valid ? ticket->waiter : NULL;
}

/* Drops the record of a coroutine that runs again, and says why it was woken. */
enum waking waiters_collect(struct waiters *waiters, const struct ticket *ticket);

void waiters_wake(struct waiters *waiters, struct waiter *waiter, enum waking why);

static inline bool counts_have_moved(const struct watched_count watched[WATCHED_COUNTS]) {
    for (int i = 0; i < WATCHED_COUNTS; i++)
        if (watched[i].count && PEEK(*watched[i].count) != watched[i].seen) return true;
    return false;
}

/* Whether it goes on waiting. It is woken if there has been an event for it. */
static inline bool waiters_check(struct waiters *waiters, struct waiter *waiter) {
    if (counts_have_moved(waiter->watched)) waiters_wake(waiters, waiter, WAKING_TO_RETRY);
    return waiter->waking == WAKING_NOT_YET;
}

/* Wakes those whose time or signal has come, and now and then drops the abandoned. */
void waiters_review(struct waiters *waiters, int64_t now);

/* Passes a signal on to the call that Linux would still be blocked in: the one that has waited
 * longest, of those resumed in this round or the last. */
void waiters_interrupt(struct waiters *waiters, enum interruption kind, uint32_t round);
