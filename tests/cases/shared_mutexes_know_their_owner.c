/* Each kind of mutex in shared memory excludes the threads of two processes, tells its owner from
 * every other thread, and outlasts a signal and a cancelled wait. A robust one is passed on, to a
 * waiter in another process, when its owner's thread ends. */
#include "scenes.h"

enum { ROBUST = 1, INHERITS = 2, RECURSIVE = 4, KINDS = 8, ROUNDS = 30 };

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t never;
    int count;
    atomic_bool held;
} * shared;
static int kind;

static void set_up(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_settype(&attributes, kind & RECURSIVE ? PTHREAD_MUTEX_RECURSIVE
                                                            : PTHREAD_MUTEX_ERRORCHECK);
    if (kind & ROBUST) pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (kind & INHERITS) pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    shared = map(sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED);
    CHECK_EQ(pthread_mutex_init(&shared->mutex, &attributes), 0);
}

static void *count(void *argument) {
    pid_t tid = gettid();
    for (int round = 0; round < ROUNDS; round++) {
        CHECK_EQ(pthread_mutex_unlock(&shared->mutex), EPERM);
        CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
        int before = shared->count;
        wander();
        CHECK_EQ(pthread_mutex_lock(&shared->mutex), kind & RECURSIVE ? 0 : EDEADLK);
        if (kind & RECURSIVE) CHECK_EQ(pthread_mutex_unlock(&shared->mutex), 0);
        CHECK_EQ(gettid(), tid);
        shared->count = before + 1;
        CHECK_EQ(pthread_mutex_unlock(&shared->mutex), 0);
    }
    return argument;
}

static void count_in_threads(long unused UNUSED) {
    pthread_t threads[2];
    START_ALL(threads, count);
    count(NULL);
    JOIN_ALL(threads);
}

static void unlock(void *unused UNUSED) { CHECK_EQ(pthread_mutex_unlock(&shared->mutex), 0); }

static long wait_until_cancelled(long unused UNUSED) {
    CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
    pthread_cleanup_push(unlock, NULL);
    for (;;) pthread_cond_wait(&shared->never, &shared->mutex);
    pthread_cleanup_pop(0);
    return 0;
}

static HANDLER(ignore) {}

static long lock_and_unlock(long unused UNUSED) {
    CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
    return pthread_mutex_unlock(&shared->mutex);
}

static void signal_a_waiter(void) {
    handle(SIGUSR1, ignore, 0);
    CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
    struct errand *waiter = begin(lock_and_unlock, 0);
    for (int round = 0; round < 5; round++) {
        pthread_kill(waiter->thread, SIGUSR1);
        sleep_ms(2);
    }
    unlock(NULL);
    CHECK_EQ(finish(waiter), 0);
}

static void *end_holding(void *argument) {
    CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0);
    shared->held = true;
    settle();
    return argument;
}

static void inherit(long unused UNUSED) {
    struct timespec until = deadline(CLOCK_REALTIME, PATIENCE_MS);
    AWAIT(shared->held);
    CHECK_EQ(pthread_mutex_timedlock(&shared->mutex, &until), EOWNERDEAD);
    CHECK_EQ(pthread_mutex_consistent(&shared->mutex), 0);
    unlock(NULL);
}

int main(void) {
    kind = ROBUST | INHERITS;
    set_up();
    CHECK_EQ(pthread_mutex_lock(&shared->mutex), 0); /* before the first thread */
    dismiss(gather(NULL));
    unlock(NULL);

    for (kind = 0; kind < KINDS; kind++) {
        set_up();
        pid_t child = start_child(count_in_threads, 0);
        count_in_threads(0);
        CHECK_EQ(reap(child), 0);
        CHECK_EQ(shared->count, 6 * ROUNDS);

        signal_a_waiter();
        struct errand *waiter = begin(wait_until_cancelled, 0);
        CHECK_EQ(pthread_cancel(waiter->thread), 0);
        CHECK_EQ(finish(waiter), PTHREAD_CANCELED);
        if (!(kind & ROBUST)) continue;
        child = start_child(inherit, 0);
        JOIN(START(end_holding, 0));
        CHECK_EQ(reap(child), 0);
    }
    return passed();
}
