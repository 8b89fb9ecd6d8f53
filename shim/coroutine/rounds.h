/* The program's scheduler decides who is resumed, and spins while nobody is ready. Resuming a
 * waiter therefore only reads its record, and its descriptors' counts of events. A round ends when
 * some waiter is resumed a second time: that is when the thread looks at the clock, and has the
 * netpoller look at the descriptors.
 *
 * Once there have been more resumes than waiters with no coroutine getting anywhere, the thread
 * naps until one is ready. A nap is short even so, because the scheduler may have work that no
 * waiter knows of, such as a queue that other threads fill. */
#pragma once
#include "shim/coroutine/tag.h"

struct host;

struct rounds {
    uint32_t number;
    unsigned idle_resumes; /* since the last progress or nap */
    unsigned idle_retries; /* those among them that had to make their call again */
    int64_t idle_since;    /* the first nap since the last progress, or 0 */
    uint32_t heard;        /* the bell, at the first of those resumes */
    int64_t looked_at;
    volatile bool napping; /* read by signal handlers */
};

static inline void rounds_note_progress(struct rounds *rounds) {
    rounds->idle_resumes = rounds->idle_retries = 0;
    rounds->idle_since = 0;
}

/* The holder of a ticket is about to be resumed. Returns whether it is known to be waiting still.
 * It may nap, and keeps errno. */
bool rounds_visit(struct host *host, const struct ticket *ticket);

/* Sleeps for that long, or until the thread's bell is no longer `heard`. It can be cancelled.
 * Returns 0 or -EINTR. */
long rounds_nap(int64_t length, uint32_t heard);
