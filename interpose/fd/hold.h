/* Keeping an open file for a call, whatever becomes of its number. */
#pragma once
#include "interpose/fd/fd.h"

/* Both are called with the source's lock, and the second releases it. The first is false if the
 * number has been closed since the hold was described. */
bool hold_take(struct io_hold *hold);
void hold_release_and_unlock(struct io_hold *hold);

/* Bracket the use of `hold->fd` in real calls, by a holder. After the first, hold_is_lost says
 * whether that number can be used at all. */
void hold_begin_use(struct io_hold *hold);
static inline void hold_end_use(struct io_hold *hold) { hold->d->users--; }

/* The file could not be kept, or was being closed when the hold was taken. */
static inline bool hold_is_lost(const struct io_hold *hold) {
    return hold->d->source.generation != hold->generation;
}

/* For whoever closes the number of a held descriptor: the first under the source's lock, and the
 * second after it. The first is false if there is no descriptor to spare. */
bool hold_make_orphan(struct descriptor *d);
void hold_await_users(const struct descriptor *d);
