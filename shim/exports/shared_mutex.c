/* A robust or PI mutex in shared memory holds its owner's tid, which the kernel and other processes
 * act on, and glibc takes it without a system call. So these are the only pthread locks that barrow
 * wraps: around a call on such a mutex, glibc sees the tid of the G's M, and the G stays on that M
 * for as long as it holds the mutex. Every other mutex goes straight on to glibc.
 *
 * A shared recursive or error-checking mutex needs none of this. Its tid is only compared with the
 * caller's, and each process numbers its Gs from a random start. */
#include "shim/exports/next.h"
#include "shim/load/glibc.h"
#include "shim/load/request.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* What a call does to the mutex when it succeeds. */
enum effect { TAKES, RELEASES, RETAKES };

static bool shows_its_owner(const pthread_mutex_t *mutex) {
    int kind = __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED);
    return (kind & MUTEX_SHARED) && (kind & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY));
}

static bool begin(const pthread_mutex_t *mutex) {
    bool inherits = mutex->__data.__kind & MUTEX_INHERITS_PRIORITY;
    return request(REQUEST_KERNEL_TID_BEGIN, (long)mutex + inherits, NULL) > 0;
}

/* Drops the hold that `begin` added, unless it now stands for the mutex; and the mutex's own, if
 * that has been let go. */
static int end(enum effect effect, int result) {
    bool took = effect == TAKES && (result == 0 || result == EOWNERDEAD);
    bool let_go = effect == RELEASES ? result == 0 : effect == RETAKES && result == ENOTRECOVERABLE;
    request(REQUEST_KERNEL_TID_END, 1 - took + let_go, NULL);
    return result;
}

static void end_if_cancelled(void *unused) {
    (void)unused;
    end(RETAKES, 0);
}

/* Any other mutex leaves no frame of barrow's on the stack. */
#define WRAP(name, effect, parameters, arguments)                                                  \
    static __typeof__(name) *_Atomic next_##name;                                                  \
                                                                                                   \
    __attribute__((noinline)) static int slowly_##name parameters {                                \
        if (!begin(mutex)) return next_##name arguments;                                           \
        if (effect != RETAKES) return end(effect, next_##name arguments);                          \
        volatile int result;                                                                       \
        pthread_cleanup_push(end_if_cancelled, NULL);                                              \
        result = next_##name arguments;                                                            \
        pthread_cleanup_pop(0);                                                                    \
        return end(effect, result);                                                                \
    }                                                                                              \
                                                                                                   \
    __attribute__((noinline)) static int first_##name parameters {                                 \
        __typeof__(name) *next = next_find(#name);                                                 \
        if (!next) return ENOSYS;                                                                  \
        next_##name = next;                                                                        \
        return shows_its_owner(mutex) ? slowly_##name arguments : next arguments;                  \
    }                                                                                              \
                                                                                                   \
    __attribute__((visibility("default"))) int name parameters {                                   \
        __typeof__(name) *next = next_##name;                                                      \
        if (UNLIKELY(!next)) return first_##name arguments;                                        \
        if (UNLIKELY(shows_its_owner(mutex))) return slowly_##name arguments;                      \
        return next arguments;                                                                     \
    }

/* clang-format off */
WRAP(pthread_mutex_lock, TAKES, (pthread_mutex_t *mutex), (mutex))
WRAP(pthread_mutex_trylock, TAKES, (pthread_mutex_t *mutex), (mutex))
WRAP(pthread_mutex_timedlock, TAKES,
     (pthread_mutex_t *mutex, const struct timespec *until), (mutex, until))
WRAP(pthread_mutex_clocklock, TAKES,
     (pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until), (mutex, clock, until))
WRAP(pthread_mutex_unlock, RELEASES, (pthread_mutex_t *mutex), (mutex))
WRAP(pthread_cond_wait, RETAKES,
     (pthread_cond_t *condition, pthread_mutex_t *mutex), (condition, mutex))
WRAP(pthread_cond_timedwait, RETAKES,
     (pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until),
     (condition, mutex, until))
WRAP(pthread_cond_clockwait, RETAKES,
     (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
      const struct timespec *until),
     (condition, mutex, clock, until))
/* clang-format on */
