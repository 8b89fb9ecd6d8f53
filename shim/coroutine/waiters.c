#include "shim/coroutine/waiters.h"
#include "shim/coroutine/moments.h"
#include "shim/load/request.h"
#include <signal.h>

#define SWEEP_PERIOD (100 * MILLISECOND)
enum { FIRST_GROWTH_BETWEEN_SWEEPS = 1024 };

static _Atomic uint64_t last_identity;

static struct waiter *after(const struct waiter *waiter) {
    return (struct waiter *)(uintptr_t)waiter->shown.next;
}

static void set_first(struct waiters *waiters, struct waiter *first) {
    waiters->first = first;
    request(REQUEST_SHOW_COROUTINES, 0, first ? &first->shown : NULL);
}

void waiters_init(struct waiters *waiters) {
    waiters->identity = ++last_identity;
    waiters->first = waiters->last = NULL;
    waiters->count = waiters->unblocking = waiters->count_after_sweep = 0;
    waiters->growth_between_sweeps = FIRST_GROWTH_BETWEEN_SWEEPS;
    waiters->first_deadline = NO_DEADLINE;
    waiters->bell = NULL;
}

void waiters_destroy(struct waiters *waiters) {
    if (waiters->first) set_first(waiters, NULL);
    cells_unmap(&waiters->cells);
}

static void drop(struct waiters *waiters, struct waiter *waiter) {
    struct waiter *next = after(waiter);
    if (waiter->previous)
        waiter->previous->shown.next = waiter->shown.next;
    else
        set_first(waiters, next);
    *(next ? &next->previous : &waiters->last) = waiter->previous;

    waiters->count--;
    waiters->unblocking -= waiter->unblocks != 0;
    waiter->serial = 0;
    cells_give(&waiters->cells, waiter);
}

static void sweep(struct waiters *waiters) {
    for (struct waiter *waiter = waiters->first, *next; waiter; waiter = next) {
        next = after(waiter);
        if (!waiter->resumed_lately) {
            drop(waiters, waiter);
            continue;
        }
        waiter->resumed_lately = false;
    }
    waiters->count_after_sweep = waiters->count;
}

struct waiter *waiters_add(struct waiters *waiters, const struct awaited *awaited,
                           uint64_t unblocks) {
    /* A program that abandons each coroutine at its first wait has no rounds to sweep in. */
    if (waiters->count >= waiters->count_after_sweep + waiters->growth_between_sweeps)
        sweep(waiters);

    struct waiter *waiter = cells_take(&waiters->cells, sizeof *waiter);
    if (!waiter) return NULL;
    if (++waiters->last_serial == 0) waiters->last_serial = 1;
    *waiter = (struct waiter){
        .shown = {.wait_on = awaited->fd, .wait = awaited->reason},
        .serial = waiters->last_serial,
        .resumed_lately = true,
        .deadline = awaited->deadline,
        .unblocks = unblocks,
        .previous = waiters->last,
    };
    for (int i = 0; i < WATCHED_COUNTS; i++) waiter->watched[i] = awaited->watched[i];
    waiters->first_deadline = MIN(waiters->first_deadline, awaited->deadline);
    if (awaited->bell) waiters->bell = awaited->bell;

    if (waiters->last)
        waiters->last->shown.next = (uintptr_t)&waiter->shown;
    else
        set_first(waiters, waiter);
    waiters->last = waiter;
    waiters->count++;
    waiters->unblocking += unblocks != 0;
    return waiter;
}

struct ticket waiters_ticket(const struct waiters *waiters, struct waiter *waiter) {
    return (struct ticket){waiters->identity, waiter, waiter->serial};
}

enum waking waiters_collect(struct waiters *waiters, const struct ticket *ticket) {
    struct waiter *waiter = waiters_find(waiters, ticket);
    if (waiter) {
        enum waking why = waiter->waking;
        drop(waiters, waiter);
        return why;
    }
    /* It was swept too soon, so make room for one more. */
    if (ticket->issuer == waiters->identity && waiters->growth_between_sweeps < 4 * waiters->count)
        waiters->growth_between_sweeps++;
    return WAKING_TO_RETRY;
}

void waiters_wake(struct waiters *waiters, struct waiter *waiter, enum waking why) {
    if (waiter->waking != WAKING_NOT_YET) return;
    waiter->waking = why;
    waiters->woke = true;
}

__attribute__((noinline)) static uint64_t pending_signals(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 ? pending.__val[0] : 0;
}

void waiters_review(struct waiters *waiters, int64_t now) {
    if (now - waiters->swept_at >= SWEEP_PERIOD) {
        waiters->swept_at = now;
        sweep(waiters);
    }
    uint64_t pending = waiters->unblocking ? pending_signals() : 0;
    if (!pending && now < waiters->first_deadline) return;

    waiters->first_deadline = NO_DEADLINE;
    for (struct waiter *waiter = waiters->first; waiter; waiter = after(waiter)) {
        if (waiter->waking != WAKING_NOT_YET) continue;
        if (waiter->deadline > now && !(waiter->unblocks & pending)) {
            waiters->first_deadline = MIN(waiters->first_deadline, waiter->deadline);
            continue;
        }
        pending &= ~waiter->unblocks;
        waiters_wake(waiters, waiter, WAKING_TO_RETRY);
    }
}

void waiters_interrupt(struct waiters *waiters, enum interruption kind, uint32_t round) {
    struct waiter *oldest = NULL;
    for (struct waiter *waiter = waiters->first; waiter; waiter = after(waiter)) {
        if (!waiters_check(waiters, waiter) || round - waiter->round > 1) continue;
        if (!oldest || waiter->shown.wait_since < oldest->shown.wait_since) oldest = waiter;
    }
    if (!oldest) return;
    waiters_wake(waiters, oldest,
                 kind == INTERRUPTION_FINAL ? WAKING_BY_SIGNAL : WAKING_BY_RESTARTING_SIGNAL);
}
