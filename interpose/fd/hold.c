/* On Linux a call in progress keeps its open file, and goes on with it. Here such a call is a
 * "holder" of the descriptor. If the program closes or replaces the number meanwhile, the
 * descriptor becomes an "orphan": it leaves the table, and a hidden number keeps the file open
 * until the last holder has gone.
 *
 * A holder reads the number and then gives it to the kernel, and the number must not go to another
 * file in between. A lock would not do, since the call may sleep in a page fault. So the holder
 * counts as a "user" for the length of each attempt, and the closer waits for the users. It gives
 * up on one that has lasted: that one is asleep in the kernel, which has the file by then. */
#include "interpose/fd/hold.h"

#define PATIENCE (100 * MILLISECOND)
#define NAP (100 * MICROSECOND)

/* The naps still give a user its chance after the whole process has been stopped or throttled. */
enum { SPINS = 200, LEAST_NAPS = 20 };

bool hold_take(struct io_hold *hold) {
    struct descriptor *d = hold->d;
    if (hold->is_held) return true;
    if (hold_is_lost(hold) || d->orphan.open || !PEEK(d->kind)) return false;
    d->holders++;
    return hold->is_held = true;
}

void hold_release_and_unlock(struct io_hold *hold) {
    struct descriptor *d = hold->d;
    hold->is_held = false;
    if (--d->holders == 0 && UNLIKELY(d->orphan.open))
        descriptor_bury(d);
    else
        unlock(&d->source.lock);
}

/* It counts itself and then reads the number, while a closer does the reverse. */
void hold_begin_use(struct io_hold *hold) {
    struct descriptor *d = hold->d;
    STORE(d->used_at, PEEK(clock_coarse));
    d->users++;
    hold->fd = d->source.fd;
}

void hold_await_users(const struct descriptor *d) {
    atomic_thread_fence(memory_order_seq_cst);
    for (int spin = 0; spin < SPINS && d->users; spin++) cpu_relax();
    nanos until = PEEK(d->used_at) + PATIENCE;
    for (int naps = 0; d->users && (naps < LEAST_NAPS || clock_now() < until); naps++)
        clock_pause(NAP);
}

/* Runs under the lock of the hidden list, which is otherwise taken inside a source's. It cannot
 * deadlock: an orphan's own lock is never held while the list is wanted. */
static void orphan_moved(struct hidden_fd *orphan, int old_number) {
    (void)old_number;
    struct descriptor *d = CONTAINER_OF(orphan, struct descriptor, orphan);
    lock(&d->source.lock);
    netpoll_move(&d->source, orphan->number);
    unlock(&d->source.lock);
    hold_await_users(d);
}

bool hold_make_orphan(struct descriptor *d) {
    d->orphan.moved = orphan_moved;
    if (hidden_fd_duplicate(&d->orphan, d->source.fd) < 0) return false;
    netpoll_move(&d->source, d->orphan.number);
    return true;
}
