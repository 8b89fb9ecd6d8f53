#include "shim/coroutine/held_locks.h"
#include "shim/coroutine/coroutine.h"
#include "shim/coroutine/redirect.h"
#include "shim/load/glibc.h"
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <threads.h>

bool held_locks_include(const struct held_locks *locks, const struct traits *holder) {
    for (unsigned i = 0; i < locks->count; i++)
        if (locks->list[i].stack_low == holder->stack_low) return true;
    return locks->unlisted;
}

void held_locks_forget_stack(struct held_locks *locks, const struct traits *holder) {
    for (unsigned i = locks->count; i-- > 0;)
        if (traits_hold(holder, locks->list[i].stack_low))
            locks->list[i] = locks->list[--locks->count];
}

static void note_taken(const volatile void *lock) {
    struct host *host = host_here();
    const struct level *level = host ? chain_running(&host->chain) : NULL;
    if (!level) return;

    struct held_locks *locks = &host->locks;
    if (locks->count < HELD_LOCKS_LISTED)
        locks->list[locks->count++] = (struct held_lock){lock, level->traits.stack_low};
    else
        locks->unlisted++;
}

static void note_released(const volatile void *lock) {
    struct host *host = host_here();
    if (!host) return;

    struct held_locks *locks = &host->locks;
    for (unsigned i = locks->count; i-- > 0;) {
        if (locks->list[i].lock != lock) continue;
        locks->list[i] = locks->list[--locks->count];
        return;
    }
    if (locks->unlisted && chain_running(&host->chain)) locks->unlisted--;
}

static_assert(thrd_success == 0, "C11's results are read as POSIX's");

static int taken(const volatile void *lock, int result) {
    if (result == 0 || result == EOWNERDEAD) note_taken(lock);
    return result;
}

static int released(const volatile void *lock, int result) {
    if (result == 0) note_released(lock);
    return result;
}

/* Each line gives a function's parameters, its name, and what it does to the lock. */
#define LOCK_FUNCTIONS(PLAIN, TIMED, CLOCKED)                                                      \
    PLAIN(pthread_mutex_lock, taken)                                                               \
    PLAIN(pthread_mutex_trylock, taken)                                                            \
    TIMED(pthread_mutex_timedlock, taken)                                                          \
    CLOCKED(pthread_mutex_clocklock, taken)                                                        \
    PLAIN(pthread_mutex_unlock, released)                                                          \
    PLAIN(pthread_rwlock_rdlock, taken)                                                            \
    PLAIN(pthread_rwlock_tryrdlock, taken)                                                         \
    TIMED(pthread_rwlock_timedrdlock, taken)                                                       \
    CLOCKED(pthread_rwlock_clockrdlock, taken)                                                     \
    PLAIN(pthread_rwlock_wrlock, taken)                                                            \
    PLAIN(pthread_rwlock_trywrlock, taken)                                                         \
    TIMED(pthread_rwlock_timedwrlock, taken)                                                       \
    CLOCKED(pthread_rwlock_clockwrlock, taken)                                                     \
    PLAIN(pthread_rwlock_unlock, released)                                                         \
    PLAIN(pthread_spin_lock, taken)                                                                \
    PLAIN(pthread_spin_trylock, taken)                                                             \
    PLAIN(pthread_spin_unlock, released)                                                           \
    PLAIN(mtx_lock, taken)                                                                         \
    PLAIN(mtx_trylock, taken)                                                                      \
    TIMED(mtx_timedlock, taken)                                                                    \
    PLAIN(mtx_unlock, released)                                                                    \
    PLAIN(ftrylockfile, taken)

/* The real ones go by pointer: a name may lead to barrow's own wrapper, and from there back here.
 */
#define REPLACE_PLAIN(name, effect)                                                                \
    static __typeof__(name) *real_##name;                                                          \
    static int replace_##name(void *lock) { return effect(lock, real_##name(lock)); }
#define REPLACE_TIMED(name, effect)                                                                \
    static __typeof__(name) *real_##name;                                                          \
    static int replace_##name(void *lock, const struct timespec *until) {                          \
        return effect(lock, real_##name(lock, until));                                             \
    }
#define REPLACE_CLOCKED(name, effect)                                                              \
    static __typeof__(name) *real_##name;                                                          \
    static int replace_##name(void *lock, clockid_t clock, const struct timespec *until) {         \
        return effect(lock, real_##name(lock, clock, until));                                      \
    }
LOCK_FUNCTIONS(REPLACE_PLAIN, REPLACE_TIMED, REPLACE_CLOCKED)

static void replace_flockfile(FILE *file) {
    flockfile(file);
    note_taken(file);
}

static void replace_funlockfile(FILE *file) {
    funlockfile(file);
    note_released(file);
}

/* One-time initialisation holds a lock in all but name. */

static int replace_pthread_once(pthread_once_t *once, void (*initialise)(void)) {
    note_taken(once);
    int result = pthread_once(once, initialise);
    note_released(once);
    return result;
}

static void replace_call_once(once_flag *once, void (*initialise)(void)) {
    note_taken(once);
    call_once(once, initialise);
    note_released(once);
}

static int (*real_guard_acquire)(void *);
static void (*real_guard_release)(void *), (*real_guard_abort)(void *);

static int replace_guard_acquire(void *guard) {
    int initialises = real_guard_acquire(guard);
    if (initialises) note_taken(guard);
    return initialises;
}

static void replace_guard_release(void *guard) {
    real_guard_release(guard);
    note_released(guard);
}

static void replace_guard_abort(void *guard) {
    real_guard_abort(guard);
    note_released(guard);
}

#define ENTRY(name, effect) {#name, replace_##name, (void **)&real_##name},

const struct redirect yield_lock_redirects[] = {
    {"flockfile", replace_flockfile, NULL},
    {"funlockfile", replace_funlockfile, NULL},
    {"pthread_once", replace_pthread_once, NULL},
    {"call_once", replace_call_once, NULL},
    {"__cxa_guard_acquire", replace_guard_acquire, (void **)&real_guard_acquire},
    {"__cxa_guard_release", replace_guard_release, (void **)&real_guard_release},
    {"__cxa_guard_abort", replace_guard_abort, (void **)&real_guard_abort},
    LOCK_FUNCTIONS(ENTRY, ENTRY, ENTRY){0},
};
