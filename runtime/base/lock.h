/* A lock between Ms, never held across a park. Zeros are unlocked.
 *
 * Releasing is a plain store, so it can miss a sleeper that has just arrived. Sleepers therefore
 * wake up by themselves too: the rare miss costs a moment, and every release saves a fence. */
#pragma once
#include "runtime/base/base.h"

struct lock {
    _Atomic uint32_t held, sleepers;
};

void lock_contended(struct lock *lock);
void lock_wake(struct lock *lock);

static inline bool lock_try(struct lock *lock) { return !atomic_exchange(&lock->held, 1); }

static inline void lock(struct lock *lock) {
    if (UNLIKELY(!lock_try(lock))) lock_contended(lock);
}

static inline void unlock(struct lock *lock) {
    RELEASE(lock->held, 0);
    if (UNLIKELY(PEEK(lock->sleepers))) lock_wake(lock);
}
