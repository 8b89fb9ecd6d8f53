/* A coroutine that holds a lock blocks, and yields again once it has let go. */
#include "yielding.h"
#include <threads.h>

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinlock;
static mtx_t c11_mutex;

static bool sleep_yields(void) {
    long before = rounds_run;
    sleep_fully(2);
    return rounds_run != before;
}

#define CHECK_HOLDS(take, release)                                                                 \
    do {                                                                                           \
        CHECK_EQ(take, 0);                                                                         \
        CHECK(!sleep_yields());                                                                    \
        release;                                                                                   \
        CHECK(sleep_yields());                                                                     \
    } while (0)

static void initialise(void) { CHECK(!sleep_yields()); }

static void hold_each(long unused UNUSED) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct timespec later = deadline(CLOCK_REALTIME, PATIENCE_MS);
    CHECK_HOLDS(pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex));
    CHECK_HOLDS(pthread_mutex_trylock(&mutex), pthread_mutex_unlock(&mutex));
    CHECK_HOLDS(pthread_mutex_timedlock(&mutex, &later), pthread_mutex_unlock(&mutex));
    CHECK_HOLDS(pthread_mutex_clocklock(&mutex, CLOCK_REALTIME, &later),
                pthread_mutex_unlock(&mutex));
    CHECK_HOLDS(pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock));
    CHECK_HOLDS(pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock));
    CHECK_HOLDS(pthread_spin_lock(&spinlock), pthread_spin_unlock(&spinlock));
    CHECK_HOLDS(mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex));
    CHECK_HOLDS((flockfile(stdout), 0), funlockfile(stdout));
    CHECK_HOLDS(ftrylockfile(stdout), funlockfile(stdout));
    CHECK_EQ(pthread_once(&once, initialise), 0);
    CHECK(sleep_yields());
}

static void every_kind_of_lock(void) {
    CHECK_EQ(pthread_spin_init(&spinlock, 0), 0);
    CHECK_EQ(mtx_init(&c11_mutex, mtx_plain), thrd_success);
    spawn(hold_each, 0);
    run_to_end();
}

static void hold_deeply(long depth) {
    for (int i = 0; i < depth; i++) CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    yield();
    for (int i = 0; i < depth; i++) {
        CHECK(!sleep_yields());
        CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    }
    CHECK(sleep_yields());
}

static void expect_to_yield(long unused UNUSED) { CHECK(sleep_yields()); }

static void held_across_own_yield(void) {
    spawn(hold_deeply, 2);
    spawn(expect_to_yield, 0);
    run_to_end();
}

static void held_many_times(void) {
    spawn(hold_deeply, 100);
    run_to_end();
}

static void fail_to_take(long unused UNUSED) {
    CHECK_EQ(pthread_rwlock_trywrlock(&rwlock), EBUSY);
    CHECK(sleep_yields());
}

static void held_by_the_scheduler(void) {
    CHECK_EQ(pthread_rwlock_rdlock(&rwlock), 0);
    spawn(fail_to_take, 0);
    run_to_end();
}

MAIN_OF_SCENES(SCENE(every_kind_of_lock), SCENE(held_across_own_yield), SCENE(held_many_times),
               SCENE(held_by_the_scheduler))
